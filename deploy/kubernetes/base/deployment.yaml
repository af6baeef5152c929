apiVersion: apps/v1
kind: Deployment
metadata:
  name: railstream
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: railstream}
  template:
    metadata:
      labels: {app.kubernetes.io/name: railstream}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        prometheus.io/path: /metrics
    spec:
      terminationGracePeriodSeconds: 35 # the drain timeout, 5 s to leave the group, and a margin
      automountServiceAccountToken: false
      enableServiceLinks: false # a Service named railstream-http would set RAILSTREAM_HTTP_PORT
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: railstream}
      containers:
        - name: worker
          image: railstream:0.1.0
          envFrom:
            - configMapRef: {name: railstream}
            - secretRef: {name: railstream, optional: true} # for RAILSTREAM_REDIS_URL
          ports:
            - {name: http, containerPort: 9464}
          startupProbe: # five minutes to load the models
            httpGet: {path: /live, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /live, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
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
        - name: kafka # for the file that RAILSTREAM_KAFKA_CONFIG names, and its certificates
          secret: {secretName: railstream-kafka, optional: true, defaultMode: 288} # 0440
