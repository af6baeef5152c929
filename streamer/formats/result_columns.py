"""The columns of a result table. Readers need them too, because results can be read again."""

from streamer.tasks.registry import TASKS


def get_table_columns(task: str) -> list[str]:
    return [
        "id",
        "status",
        *TASKS[task].columns,
        "review",
        "confidence",
        "error",
        "text",
        "model",
        "source",
        "meta",
        "reported_at",
        "warnings",
    ]
