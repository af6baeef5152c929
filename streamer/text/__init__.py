"""Text handling that every task shares."""
