apiVersion: apps/v1
kind: Deployment
metadata:
  name: railstream
spec:
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1} # a rollout must not wait for a spare GPU
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          image: railstream:0.1.0-gpu
          resources:
            requests: {memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
