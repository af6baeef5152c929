apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, disruption-budget.yaml]
configMapGenerator:
  - name: railstream # a change here restarts the pods
    literals:
      - RAILSTREAM_BROKERS=kafka.kafka.svc:9092
      - RAILSTREAM_DRAIN_TIMEOUT_S=20
      - RAILSTREAM_EXACTLY_ONCE=false
