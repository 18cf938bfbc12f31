apiVersion: v1
kind: Namespace
metadata:
  name: sparring
  labels:
    pod-security.kubernetes.io/enforce: restricted
