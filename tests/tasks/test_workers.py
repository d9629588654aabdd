import threading
from functools import partial

import pytest

from holdsup.tasks.workers import Stopped, Workers


def test_the_most_urgent_job_goes_first_and_equals_keep_their_order():
    gate, order = threading.Event(), []
    with Workers(1).at_work() as workers:
        workers.submit(gate.wait, (-1,))
        ranks = {"late": 2, "next": 1, "after": 1, "first": 0}
        futures = [workers.submit(partial(order.append, name), (rank,)) for name, rank in ranks.items()]
        gate.set()
        for future in futures:
            future.result()
    assert order == ["first", "next", "after", "late"]


def test_once_stopped_the_running_job_finishes_and_no_other_begins():
    gate = threading.Event()
    with Workers(1).at_work() as workers:
        running = workers.submit(lambda: gate.wait() and (workers.stop() or "whole"), (0,))
        queued = workers.submit(lambda: "begun", (1,))
        gate.set()
        assert running.result() == "whole"
        with pytest.raises(Stopped):
            queued.result()
