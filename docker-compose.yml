# docker compose up --scale selfplay=2
# PRESET chooses the job, and SET changes settings: SET="training.batch_size=256 seed=1".
name: sparring

x-service: &service
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    redis:
      condition: service_healthy

x-environment: &environment
  SPARRING_HOST: 0.0.0.0
  SPARRING_REDIS: redis://redis:6379

x-health: &health
  interval: 15s
  timeout: 10s
  start_period: 90s

services:
  redis:
    image: redis:7-bookworm
    command: >-
      redis-server --dir /data --save "" --appendonly yes --appendfsync always
      --aof-use-rdb-preamble no --auto-aof-rewrite-min-size 256mb
      --maxmemory-policy noeviction --protected-mode no
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

  learner:
    <<: *service
    command: serve learner ${PRESET:-xiangqi} --run /runs/${PRESET:-xiangqi}
    environment:
      <<: *environment
      SPARRING_SET: ${SET:-}
    stop_grace_period: 2m
    ports:
      - 127.0.0.1:50052:50052
    volumes:
      - runs:/runs
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50052"]

  inference:
    <<: *service
    command: serve inference
    environment: *environment
    ports:
      - 127.0.0.1:50051:50051
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50051"]

  selfplay:
    <<: *service
    command: serve selfplay --port 50054 --inference inference:50051
    environment: *environment
    # Not after Drain, which exits with status 0.
    restart: on-failure
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50054"]

  evaluator:
    <<: *service
    # Inside the run's folder, so that RUN:best and `sparring status RUN` find what it keeps.
    command: serve evaluator --folder /runs/${PRESET:-xiangqi}/evaluator
    environment: *environment
    ports:
      - 127.0.0.1:50053:50053
    volumes:
      - runs:/runs
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50053"]

volumes:
  redis:
  runs:
