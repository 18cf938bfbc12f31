apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: evaluator
  labels: {app.kubernetes.io/name: sparring}
spec:
  replicas: 1
  serviceName: evaluator
  selector:
    matchLabels: {app: evaluator}
  template:
    metadata:
      labels: {app: evaluator}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: sparring
          image: sparring
          args: [serve, evaluator, --folder, /runs/$(SPARRING_PRESET)]
          env:
            - {name: SPARRING_PORT, value: "50053"}
            - name: SPARRING_PRESET
              valueFrom:
                configMapKeyRef: {name: job, key: SPARRING_PRESET}
          ports:
            - {name: grpc, containerPort: 50053}
          startupProbe:
            grpc: {port: 50053, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          livenessProbe:
            grpc: {port: 50053, service: liveness}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50053}
            periodSeconds: 2
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: data, mountPath: /runs}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: evaluator
spec:
  selector: {app: evaluator}
  ports:
    - {name: grpc, port: 50053, appProtocol: grpc}
