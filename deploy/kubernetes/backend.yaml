# Headless, so that its name resolves to every ready backend.
apiVersion: v1
kind: Service
metadata:
  name: grebe-backend
spec:
  clusterIP: None
  selector: { app: grebe-backend }
  ports:
    - { name: http, port: 8040 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: grebe-backend
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: grebe-backend }
---
# A StatefulSet only so that a restarted pod keeps its name, and with that its buckets and its disk cache.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: grebe-backend
spec:
  serviceName: grebe-backend
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: grebe-backend }
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
  template:
    metadata:
      labels: { app: grebe-backend }
    spec:
      serviceAccountName: grebe
      # Kubernetes would otherwise set GREBE_ variables of its own, such as GREBE_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: backend
          image: grebe
          args: [backend, --memory=6GiB, --threads=4, --cache-dir=/app/cache, --cache-size=45GiB]
          envFrom:
            - configMapRef: { name: grebe }
            - secretRef: { name: grebe }
          ports:
            - { name: http, containerPort: 8040 }
          resources:
            requests: { cpu: "4", memory: 8Gi }
            limits: { memory: 8Gi }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cache, mountPath: /app/cache }
