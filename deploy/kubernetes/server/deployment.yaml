apiVersion: apps/v1
kind: Deployment
metadata:
  name: railstream-server
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: railstream-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: railstream-server}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # the Service would set RAILSTREAM_SERVER_PORT
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: railstream-server}
      containers:
        - name: server
          image: railstream:0.1.0
          args: [server]
          envFrom:
            - configMapRef: {name: railstream}
          env:
            - {name: RAILSTREAM_SERVER_HOST, value: 0.0.0.0}
            - name: RAILSTREAM_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: railstream-database, key: url}
          ports:
            - {name: http, containerPort: 9464}
            - {name: api, containerPort: 9466}
          startupProbe: # five minutes for a migration
            httpGet: {path: /live, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /live, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: kafka, mountPath: /etc/railstream, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: kafka
          secret: {secretName: railstream-kafka, optional: true, defaultMode: 288} # 0440
