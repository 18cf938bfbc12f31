# A GPU each for the learner, inference and the evaluator. Build the image with --build-arg TORCH_INDEX=
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sparring

resources:
  - ../base

configMapGenerator:
  - name: job
    behavior: merge
    literals:
      - SPARRING_PRESET=xiangqi-gpu

replicas:
  - {name: selfplay, count: 4}

patches:
  - target: {labelSelector: app.kubernetes.io/name=sparring, name: learner|inference|evaluator}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources
        value:
          requests: {cpu: 2, memory: 8Gi}
          limits: {memory: 16Gi, nvidia.com/gpu: 1}
  # By default a new pod must be ready before the old one goes, so it would need a spare GPU.
  - target: {kind: Deployment, name: inference}
    patch: |
      - op: add
        path: /spec/strategy
        value:
          type: RollingUpdate
          rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
