"""The register of active orders."""
