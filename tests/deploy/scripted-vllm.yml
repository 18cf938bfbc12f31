# In place of vLLM's image and its GPU: the scripted server, with the same command and mounts.
services:
  vllm:
    image: sparring-test-evaluator
    pull_policy: never
    entrypoint: ["python", "/benchmarks/scripted_vllm.py"]
    volumes:
      - ./benchmarks:/benchmarks:ro
    shm_size: 64mb
    deploy: !reset {}
