# TLS between the services, from a Secret `tls` with tls.crt, tls.key and ca.crt, as cert-manager
# writes it. The certificate needs the DNS name `sparring`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sparring

resources:
  - ../base

configMapGenerator:
  - name: services
    behavior: merge
    literals:
      - SPARRING_TLS_CERT=/tls/tls.crt
      - SPARRING_TLS_KEY=/tls/tls.key
      - SPARRING_TLS_CA=/tls/ca.crt
      - SPARRING_TLS_NAME=sparring

patches:
  - path: every-service.yaml
    target: {labelSelector: app.kubernetes.io/name=sparring}
