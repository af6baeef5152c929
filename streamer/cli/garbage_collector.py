"""Garbage collector tuning for the command-line process. Library code must not use it."""

import gc


def raise_collection_threshold() -> None:
    """Call before the large imports, which otherwise spend a fifth of their time in collections."""
    gc.set_threshold(50_000)


def tune_garbage_collector() -> None:
    """Call after loading the models, so that collections do not repeatedly traverse long-lived objects."""
    gc.freeze()
    raise_collection_threshold()


def collect_frozen_objects() -> None:
    """Call after replacing a task. It has reference cycles, so it would otherwise keep its models loaded."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
