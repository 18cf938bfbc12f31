# docker compose up --scale selfplay=2
# PRESET chooses the job, and SET changes settings: SET="training.batch_size=256 seed=1".
# docs/operating.md lists the other variables.
name: sparring

x-container: &container
  restart: unless-stopped
  stop_grace_period: 30s
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-service: &service
  <<: *container
  build: .
  init: true
  cap_drop: [ALL]
  # Replicas share the compiled kernels, so that only the first has to compile them.
  volumes:
    - &cache cache:/home/sparring/.cache
    - &access access:/access:ro
  depends_on:
    redis:
      condition: service_healthy

x-environment: &environment
  SPARRING_HOST: 0.0.0.0
  # That is the containers' own network. The host's ports are on loopback.
  SPARRING_ACCEPT: open-port
  SPARRING_REDIS: redis://redis:6379
  SPARRING_REDIS_PASSWORD_FILE: /access/redis-password
  SPARRING_TOKEN: ${SPARRING_TOKEN:-}
  SPARRING_LOG_FORMAT: ${SPARRING_LOG_FORMAT:-text}
  SPARRING_METRICS_PORT: "9464"

x-health: &health
  interval: 15s
  timeout: 15s
  start_period: 3m

services:
  redis:
    <<: *container
    image: redis:7-bookworm
    command: sh /etc/sparring-redis.sh
    environment:
      PASSWORD: ${SPARRING_REDIS_PASSWORD:-}
    configs:
      - {source: redis, target: /etc/sparring-redis.sh}
    volumes:
      - redis:/data
      - access:/access
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -qE 'PONG|NOAUTH'"]
      interval: 5s
      start_period: 3m

  learner:
    <<: *service
    command: serve learner ${PRESET:-xiangqi} --run /runs/${PRESET:-xiangqi}
    environment:
      <<: *environment
      SPARRING_SET: ${SET:-}
      SPARRING_LEARNERS: ${LEARNERS:-1}
    stop_grace_period: 2m
    ports:
      - 127.0.0.1:50052:50052
    volumes:
      - *cache
      - *access
      - runs:/runs
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50052"]

  inference:
    <<: *service
    command: serve inference
    environment: *environment
    depends_on:
      redis:
        condition: service_healthy
      gateway:
        condition: service_started
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50051"]

  # A host port cannot be shared by replicas, so this holds it, and passes each connection to one.
  gateway:
    <<: *service
    entrypoint: ["socat", "TCP-LISTEN:50051,fork,reuseaddr,nodelay", "TCP:inference:50051,nodelay"]
    command: []
    depends_on: {}
    volumes: []
    ports:
      - 127.0.0.1:50051:50051
    healthcheck:
      <<: *health
      test: ["CMD", "socat", "-u", "/dev/null", "TCP:127.0.0.1:50051"]

  selfplay:
    <<: *service
    command: serve selfplay --port 50054 --inference inference:50051
    environment: *environment
    # Not after Drain, which exits with status 0.
    restart: on-failure
    # So that it stops first, and the learner's last checkpoint has its last games.
    depends_on: [inference, learner]
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50054"]

  evaluator:
    <<: *service
    # Inside the run's folder, so that RUN:best and `sparring status RUN` find what it keeps.
    command: serve evaluator --folder /runs/${PRESET:-xiangqi}/evaluator
    environment:
      <<: *environment
      SPARRING_SWEEP_FOLDER: /sweeps:/models:/tasks
      SPARRING_SWEEP_CONFIG: /etc/sparring-sweep.toml
      SPARRING_LLM: ${SPARRING_LLM:-}
      MOCK_API_BASE: ${MOCK_API_BASE:-}
      MOCK_API_KEY: ${MOCK_API_KEY:-}
      MOCK_MODEL_NAME: ${MOCK_MODEL_NAME:-}
    configs:
      - {source: sweep, target: /etc/sparring-sweep.toml}
    ports:
      - 127.0.0.1:50053:50053
    volumes:
      - *cache
      - *access
      - runs:/runs
      - sweeps:/sweeps
      - &models ${MODELS:-./models}:/models:ro
      - ${TASKS:-./examples/bundle}:/tasks:ro
    healthcheck:
      <<: *health
      test: ["CMD", "sparring", "health", "127.0.0.1:50053"]

  ui:
    <<: *service
    command: ui /runs /sweeps
    environment: *environment
    depends_on: {}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - *cache
      - runs:/runs:ro
      - sweeps:/sweeps:ro
    healthcheck:
      <<: *health
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8080')"

  # MODEL=smol docker compose --profile llm up evaluator vllm
  vllm:
    <<: *container
    profiles: [llm]
    image: vllm/vllm-openai:${VLLM_VERSION:-v0.32.0}
    # vLLM does not start if its default context or number of sequences is too much for the GPU.
    # `auto` is the longest context that fits, and 32 is a sweep's default number of workers.
    command: >-
      /models/${MODEL:-set-MODEL} --host 0.0.0.0 --port 8000 --served-model-name sweep
      --max-model-len auto --max-num-seqs 32 ${VLLM_ARGS:-}
    environment:
      # Swapping needs the development routes, so the port is not published.
      VLLM_SERVER_DEV_MODE: "1"
      VLLM_NO_USAGE_STATS: "1"
      HF_HUB_OFFLINE: "1"
    shm_size: 16gb
    volumes:
      - *models
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
    healthcheck:
      <<: *health
      start_period: 30m
      test: python3 -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"

configs:
  redis:
    content: |
      set -eu
      # The password is kept for the services' user, and goes to Redis on standard input.
      file=/access/redis-password
      [ -e $$file ] || install -m 400 -o 1000 /dev/null $$file
      [ -z "$$PASSWORD" ] || printf %s "$$PASSWORD" >$$file
      [ -s $$file ] || od -An -N32 -tx8 -w32 /dev/urandom | tr -d ' \n' >$$file
      escaped=$$(od -An -v -tx1 $$file | tr -d '\n' | sed 's/ /\\x/g')
      # The image's entry point makes it run as the user redis.
      exec $$(command -v docker-entrypoint.sh) redis-server - <<SETTINGS
      dir /data
      save ""
      appendonly yes
      appendfsync always
      aof-use-rdb-preamble no
      auto-aof-rewrite-min-size 512mb
      maxmemory ${REDIS_MAXMEMORY:-0}
      maxmemory-policy noeviction
      protected-mode no
      requirepass "$$escaped"
      SETTINGS
  sweep:
    content: |
      [vllm]
      endpoints = ["http://vllm:8000/v1"]
      swap = "always"

volumes:
  access:
  cache:
  redis:
  runs:
  sweeps:
