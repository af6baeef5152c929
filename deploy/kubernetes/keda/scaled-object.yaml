apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: railstream
spec:
  scaleTargetRef: {name: railstream}
  minReplicaCount: 2 # never 0: an alert must not wait for a pod to start
  maxReplicaCount: 6 # replicas beyond a topic's partitions stay idle
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 600} # each change rebalances the groups
  triggers: # lagThreshold is the backlog for each replica
    - type: kafka
      metadata:
        bootstrapServersFromEnv: RAILSTREAM_BROKERS
        consumerGroup: railstream.commands
        topic: rail.commands.raw
        lagThreshold: "5000"
        offsetResetPolicy: earliest
    - type: kafka
      metadata:
        bootstrapServersFromEnv: RAILSTREAM_BROKERS
        consumerGroup: railstream.incidents
        topic: rail.incidents.raw
        lagThreshold: "100"
        offsetResetPolicy: earliest
    - type: kafka
      metadata:
        bootstrapServersFromEnv: RAILSTREAM_BROKERS
        consumerGroup: railstream.hazards
        topic: rail.hazards.raw
        lagThreshold: "5000"
        offsetResetPolicy: earliest
