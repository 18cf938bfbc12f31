apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: learner
  labels: {app.kubernetes.io/name: sparring}
spec:
  replicas: 1
  serviceName: learner
  selector:
    matchLabels: {app: learner}
  template:
    metadata:
      labels: {app: learner}
    spec:
      terminationGracePeriodSeconds: 150
      containers:
        - name: sparring
          image: sparring
          args: [serve, learner, --run, /runs/$(SPARRING_PRESET)]
          env:
            - {name: SPARRING_PORT, value: "50052"}
            - name: SPARRING_PRESET
              valueFrom:
                configMapKeyRef: {name: job, key: SPARRING_PRESET}
            - name: SPARRING_SET
              valueFrom:
                configMapKeyRef: {name: job, key: SPARRING_SET}
          ports:
            - {name: grpc, containerPort: 50052}
          startupProbe:
            grpc: {port: 50052, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 300
          livenessProbe:
            grpc: {port: 50052, service: liveness}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            timeoutSeconds: 10
          resources:
            requests: {cpu: 1, memory: 2Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /runs}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: learner
spec:
  selector: {app: learner}
  ports:
    - {name: grpc, port: 50052, appProtocol: grpc}
