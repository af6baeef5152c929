"""The worker's metrics, health probes and logs."""
