apiVersion: apps/v1
kind: Deployment
metadata:
  name: selfplay
  labels: {app.kubernetes.io/name: sparring}
spec:
  replicas: 2
  selector:
    matchLabels: {app: selfplay}
  template:
    metadata:
      labels: {app: selfplay}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: sparring
          image: sparring
          args: [serve, selfplay, --inference, "inference:50051"]
          env:
            - {name: SPARRING_PORT, value: "50054"}
            # The learner lists this address, and a Deployment's pods have no names in DNS.
            - name: SPARRING_HOST
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: grpc, containerPort: 50054}
          startupProbe:
            grpc: {port: 50054, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          livenessProbe:
            grpc: {port: 50054, service: liveness}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50054}
            periodSeconds: 2
            timeoutSeconds: 10
          resources:
            requests: {cpu: 1, memory: 768Mi}
            limits: {memory: 2Gi}
