"""Replays dead letters: reads them, plans which to send, sends those, and writes a receipt for each."""
