apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  replicas: 1
  serviceName: redis
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        fsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:7-bookworm
          # The settings go in on standard input, which keeps the password out of the process list.
          command:
            - sh
            - -c
            - |
              exec redis-server - <<END
              dir /data
              save ""
              appendonly yes
              appendfsync always
              aof-use-rdb-preamble no
              auto-aof-rewrite-min-size 512mb
              maxmemory 1gb
              maxmemory-policy noeviction
              requirepass '$SPARRING_REDIS_PASSWORD'
              END
          env:
            - name: SPARRING_REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: access, key: SPARRING_REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: 6379}
            periodSeconds: 2
          # Rewriting the append-only file forks, which may double the memory.
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379}
