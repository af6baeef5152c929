"""Result file writers and the progress display."""
