apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sparring

resources:
  - namespace.yaml
  - redis.yaml
  - learner.yaml
  - inference.yaml
  - selfplay.yaml
  - evaluator.yaml
  - network-policy.yaml

# Build the Dockerfile, push it, and put its name here.
images:
  - {name: sparring, newName: sparring, newTag: latest}

configMapGenerator:
  - name: job
    literals:
      - SPARRING_PRESET=xiangqi
      - SPARRING_SET=
  - name: services
    literals:
      - SPARRING_HOST=0.0.0.0
      - SPARRING_REDIS=redis://redis:6379
      - SPARRING_METRICS_PORT=9464
      - SPARRING_LOG_FORMAT=json

patches:
  - path: every-service.yaml
    target: {labelSelector: app.kubernetes.io/name=sparring}
