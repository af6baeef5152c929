"""Kafka clients, and the reading, writing and committing that the delivery guarantees depend on."""

KAFKA_LOGGER = "librdkafka"
