"""The papers' own comparisons, repeated at our scale."""
