"""The pattern and the parser of each value type. Their input is normalized, upper-case text."""
