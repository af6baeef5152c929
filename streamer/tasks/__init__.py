"""The tasks. Each turns texts into record fields and knows nothing of Kafka."""
