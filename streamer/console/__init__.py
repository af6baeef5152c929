"""The console: a page to try texts, watch alerts and the review queue, and correct records."""
