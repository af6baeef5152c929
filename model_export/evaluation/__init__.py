"""Running a task on labelled rows, and scoring it."""
