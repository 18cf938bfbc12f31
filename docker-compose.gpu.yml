# PRESET=xiangqi-gpu docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --scale selfplay=4
# It needs the NVIDIA Container Toolkit. Selfplay never uses a GPU.
x-gpu: &gpu
  # Images of their own, so that one built with the CPU's torch is not taken for these.
  pull_policy: never
  build:
    context: .
    args:
      TORCH_INDEX: ""
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  learner:
    <<: *gpu
    image: sparring-learner-cuda
    # NCCL's ranks talk through it, and Docker's default is 64 MB.
    shm_size: 2gb
  inference:
    <<: *gpu
    image: sparring-inference-cuda
  evaluator:
    <<: *gpu
    image: sparring-evaluator-cuda
