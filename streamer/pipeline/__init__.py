"""Converts message bytes to records, and routes them to topics. It uses no Kafka client."""
