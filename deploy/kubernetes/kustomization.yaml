# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]
components:
  - keda # scales on lag; remove it if the cluster has no KEDA
  # - server # it needs PostgreSQL
  # - gpu
  # - monitoring # a PodMonitor; it needs the Prometheus Operator
images:
  - name: railstream
    newName: railstream # where you pushed the image
