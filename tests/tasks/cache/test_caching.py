import os
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from threadpoolctl import threadpool_info, threadpool_limits

from holdsup.kernels.errors import InputError
from holdsup.tasks.cache import caching, store
from holdsup.tasks.cache import size as cache_size
from holdsup.tasks.cache.caching import cached
from holdsup.tasks.cache.store import load, put
from holdsup.tasks.fanout import fan_out, run
from holdsup.tasks.tracking.progress import Meter, metered

pytestmark = pytest.mark.usefixtures("own_cache")


@cached
def total(data, scale=1):
    return float(load(data).sum()) * scale, uuid4()


@cached
def largest(data, scale=1):
    return float(load(data).max()) * scale, uuid4()


@cached
def fit(data):
    return {"model": put({"inner": put(load(data) * 2)}), "mark": uuid4()}


@cached
def threads():
    return {library["num_threads"] for library in threadpool_info()}


def file_of(handle):
    return store.local_path(handle.where) / f"{handle.digest}{store.SUFFIX}"


def test_a_task_is_recomputed_only_for_another_cell_setting_task_or_code(monkeypatch):
    data = put(np.arange(4.0))
    first = total(data)
    assert total(put(np.arange(4.0)), scale=1) == run(total, "total", data=data) == first
    assert total(put(np.array([0, 1, 2, 4.0])))[0] == 7
    assert total(data, 2)[0] == 12
    assert largest(data)[0] == 3
    monkeypatch.setattr(caching, "code_digest", lambda: "edited")
    assert total(data) != first


def test_results_come_in_order_and_progress_counts_distinct_tasks():
    data, events = put(np.ones(1)), []
    total(data, 3)
    with metered(Meter(["seeds", "bins"], events.append)) as meter:
        for stage in ("seeds", "bins"):
            meter.enter(stage)
            found = fan_out(total, [{"data": data, "scale": scale} for scale in (3, 1, 2)], "sums")
        meter.finish()
    assert [value for value, _ in found] == [3, 1, 2]
    assert (meter.computed, meter.cached, meter.task_runs) == (2, 1, 6)
    assert [(event.stage, event.done, event.total) for event in events[:4]] == [
        ("seeds", n, 3) for n in range(4)
    ]
    overall = [event.overall for event in events]
    assert overall == sorted(overall)
    assert overall[0] == 0 < overall[-2] < overall[-1] == 1


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-9] + b"?" * 9])
def test_a_truncated_or_damaged_file_is_recomputed(own_cache, damage):
    first = total(put(np.arange(4.0)))
    for path in own_cache.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    store._memo.clear()
    second = total(put(np.arange(4.0)))
    assert second[0] == 6
    assert second != first
    assert total(put(np.arange(4.0))) == second


def test_a_result_whose_model_has_gone_is_recomputed():
    data = put(np.arange(4.0))
    first = fit(data)
    inner = load(first["model"])["inner"]
    file_of(inner).unlink()
    assert fit(data)["mark"] != first["mark"]
    assert file_of(inner).exists()


def test_threads_share_one_read_from_a_url(monkeypatch):
    with store.stored_at(f"memory://{uuid4().hex}"):
        data = put(np.random.default_rng(1).normal(size=9))
    reads, read = [], MemoryFileSystem.cat_file
    monkeypatch.setattr(
        MemoryFileSystem, "cat_file", lambda self, path: reads.append(path) or read(self, path)
    )
    with ThreadPoolExecutor(4) as pool:
        assert len({id(value) for value in pool.map(load, [data] * 20)}) == 1
    assert len(reads) == 1


def test_what_a_process_remembers_is_bounded(monkeypatch):
    monkeypatch.setattr(store, "_memo", OrderedDict())
    monkeypatch.setattr(store, "_MEMO_BYTES", 30_000)
    for number in range(10):
        assert load(put(np.full(1000, float(number))))[0] == number
    assert len(store._memo) == 3


def test_a_task_has_one_thread_and_gives_the_others_back():
    import scipy.linalg  # noqa: F401

    with threadpool_limits(2):
        before = threadpool_info()
        assert threads() == {1}
        assert threadpool_info() == before


def test_the_cap_removes_the_least_recently_used_and_nothing_else(own_cache, monkeypatch):
    handles = [put(np.full(1000, float(number))) for number in range(4)]
    (own_cache / "notes.txt").write_text("mine")
    for age, handle in enumerate(handles):
        os.utime(file_of(handle), (1000 + age, 1000 + age))
    put(np.full(1000, 0.0))
    monkeypatch.setenv("HOLDSUP_CACHE_GB", "0.00002")
    with cache_size.in_use(str(own_cache)):
        assert len(cache_size.files(str(own_cache))) == 4
    assert [file_of(handle).exists() for handle in handles] == [True, False, False, True]
    assert (own_cache / "notes.txt").exists()
    monkeypatch.setenv("HOLDSUP_CACHE_GB", "lots")
    with pytest.raises(InputError, match="HOLDSUP_CACHE_GB"):
        cache_size.cap()


def test_clearing_spares_what_a_running_audit_uses(own_cache, capsys):
    from holdsup.cli.cache import command

    old = put(np.zeros(3))
    os.utime(file_of(old), (1000, 1000))
    with cache_size.in_use(str(own_cache)):
        used = put(np.ones(3))
        command(clear=True)
        assert (file_of(old).exists(), file_of(used).exists()) == (False, True)
    command(clear=True)
    assert "holds 0 files" in capsys.readouterr().out
    assert not list(own_cache.iterdir())
