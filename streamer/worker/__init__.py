"""The Kafka service: confluent-kafka owns the offsets, and a Faust agent runs each task."""
