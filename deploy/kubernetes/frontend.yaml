apiVersion: v1
kind: Service
metadata:
  name: grebe
spec:
  selector: { app: grebe-frontend }
  ports:
    - { name: http, port: 8030 }
---
apiVersion: v1
kind: Service
metadata:
  name: grebe-mysql
spec:
  selector: { app: grebe-frontend }
  # A client cancels a query over a second connection, which must reach the same frontend.
  sessionAffinity: ClientIP
  ports:
    - { name: mysql, port: 9030 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grebe-frontend
spec:
  replicas: 2
  selector:
    matchLabels: { app: grebe-frontend }
  template:
    metadata:
      labels: { app: grebe-frontend }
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
        - name: frontend
          image: grebe
          args: [frontend, --memory=3GiB, --mysql-port=9030, "--backend-dns=http://grebe-backend:8040"]
          envFrom:
            - configMapRef: { name: grebe }
            - secretRef: { name: grebe }
          ports:
            - { name: http, containerPort: 8030 }
            - { name: mysql, containerPort: 9030 }
          resources:
            requests: { cpu: "1", memory: 4Gi }
            limits: { memory: 4Gi }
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
          lifecycle:
            # The Service goes on sending connections for a moment after a pod is told to stop.
            preStop:
              exec: { command: [sleep, "5"] }
