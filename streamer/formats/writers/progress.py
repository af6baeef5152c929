"""Displays a row counter on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress(label: str, *, enabled: bool = True) -> Iterator[Callable[[int], object]]:
    """Yields a function that increments the counter. Displayed only if `enabled` and stderr is a terminal."""
    if not (enabled and sys.stderr.isatty()):
        yield lambda row_count: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}: {task.completed:,} rows", markup=False)
    progress = Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), redirect_stdout=False)
    with progress:
        task_id = progress.add_task(label, total=None)
        yield lambda row_count: progress.advance(task_id, row_count)
