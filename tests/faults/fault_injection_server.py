"""`railstream server`, which is killed at the point that CRASH_POINT names. A count follows the name."""

import os
import signal
from itertools import count

from streamer.cli import main
from streamer.server import outbox_publisher
from streamer.state.database import Transaction

POINT, CALL_COUNT = os.environ["CRASH_POINT"].split(":")


def crash_after(function, should_count):
    counter = count(1)

    def call_function(*arguments):
        result = function(*arguments)
        if should_count(*arguments) and next(counter) == int(CALL_COUNT):
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    return call_function


if POINT == "before_commit":
    Transaction.flush_changes = crash_after(Transaction.flush_changes, Transaction.has_outputs)
elif POINT == "after_delivery":  # the broker has the outputs, and the outbox still has them too
    outbox_publisher.produce_outputs = crash_after(outbox_publisher.produce_outputs, lambda *_: True)
main()
