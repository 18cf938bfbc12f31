apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
  labels: {app.kubernetes.io/name: sparring}
spec:
  replicas: 1
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: sparring
          image: sparring
          args: [serve, inference]
          env:
            - {name: SPARRING_PORT, value: "50051"}
          ports:
            - {name: grpc, containerPort: 50051}
          startupProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          livenessProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            timeoutSeconds: 10
          resources:
            requests: {cpu: 1, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: inference
spec:
  # Headless: the name gives every ready replica's address, and each client spreads its own calls.
  clusterIP: None
  selector: {app: inference}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
