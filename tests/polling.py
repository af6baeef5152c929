"""Waits for a condition."""

import time

import pytest


def wait_for_condition(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition was false for {timeout_s} s"
        time.sleep(0.05)
    return value


@pytest.fixture
def wait_until():
    """Waits for a condition, and returns its value."""
    return wait_for_condition
