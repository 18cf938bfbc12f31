# The kubelet's gRPC probes do not speak TLS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    metadata:
      annotations: {prometheus.io/scheme: https}
    spec:
      containers:
        - name: sparring
          startupProbe:
            grpc: null
            exec:
              command: [sh, -c, "sparring health --alive $SPARRING_HOST:$SPARRING_PORT"]
          livenessProbe:
            grpc: null
            exec:
              command: [sh, -c, "sparring health --alive $SPARRING_HOST:$SPARRING_PORT"]
          readinessProbe:
            grpc: null
            exec:
              command: [sh, -c, "sparring health $SPARRING_HOST:$SPARRING_PORT"]
            periodSeconds: 5
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: tls, defaultMode: 0440}
