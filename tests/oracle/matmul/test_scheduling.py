"""Threads, executors, progress, Ctrl-C and memory."""

import multiprocessing
import signal
import threading
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

import mmaspec
from bit_rows import by_reference, mixed_sample
from kernel_checks import as_matrices, assert_same_bits
from mmaspec.fast.paths import Paths
from mmaspec.fast.schedule import default_threads


@cache
def product(arch="H100", type="bf16"):
    """Arguments with edge cases among normal rows, and the result, which the oracle spot-checks."""
    op = mmaspec.default_instruction(arch, type)
    rows = mmaspec.search.sampling.sample(op, 700, length=64)
    edges = mixed_sample(op, 64, length=64)
    for operand, cases in zip(rows, edges, strict=True):
        operand[::11] = cases
    names = "A", "B", "C", "scale_a", "scale_b"
    arguments = {name: x[0] for name, x in zip(names, as_matrices(*rows), strict=False)}
    D = mmaspec.gemm(**arguments, arch=op, threads=1).view(np.uint32)
    assert_same_bits(D.diagonal()[::11], by_reference(op, *edges))
    return arguments | {"arch": op}, D


@pytest.fixture
def stretches(monkeypatch):
    """The thread of each stretch of K that is begun."""
    threads, multiply = [], Paths.multiply

    def watched(*arguments, **options):
        threads.append(threading.current_thread())
        return multiply(*arguments, **options)

    monkeypatch.setattr(Paths, "multiply", watched)
    return threads


@pytest.mark.parametrize("threads", [2, 3, 7])
@pytest.mark.parametrize(
    "unit",
    [("H100", "bf16"), ("B200", "nvfp4"), ("MI100", "bf16"), ("MI250X", "f16"), ("MI300X", "xf32")],
    ids=" ".join,
)
def test_any_number_of_threads_gives_the_same_bits(unit, threads, stretches):
    arguments, expected = product(*unit)
    stretches.clear()
    assert_same_bits(mmaspec.gemm(**arguments, threads=threads), expected)
    assert len(stretches) >= threads and threading.current_thread() not in stretches


def test_one_thread_is_the_callers(stretches):
    mmaspec.gemm(**product()[0], threads=1, promote_every=32)
    assert set(stretches) == {threading.current_thread()}


def test_the_default_is_omp_num_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    every_cpu = default_threads()
    for setting, threads in {"37": 37, "5,2": 5, "0": every_cpu, "many": every_cpu}.items():
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert default_threads() == threads


def test_a_process_pool(stretches):
    arguments, expected = product()
    stretches.clear()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_bits(mmaspec.gemm(**arguments, executor=pool), expected)
    assert not stretches


def test_a_dask_cluster(stretches):
    distributed = pytest.importorskip("distributed")
    arguments, expected = product()
    split = mmaspec.gemm(**arguments, split_k=2).view(np.uint32)
    stretches.clear()
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        executor = client.get_executor()
        assert_same_bits(mmaspec.gemm(**arguments, executor=executor), expected)
        assert_same_bits(mmaspec.gemm(**arguments, executor=executor, split_k=2), split)
        # Equal pieces are one task to Dask.
        ones = np.ones((1024, 128), np.float16)
        assert (mmaspec.gemm(ones, ones.T, arch="H100", executor=executor) == 128).all()
    assert not stretches


def test_a_workers_error_reaches_the_caller(monkeypatch):
    def fail(*arguments, **options):
        raise MemoryError("no room for a stretch")

    arguments, _ = product()
    monkeypatch.setattr(Paths, "multiply", fail)
    with pytest.raises(MemoryError, match="no room"):
        mmaspec.gemm(**arguments, threads=2)


@pytest.fixture(params=["one thread", "two threads", "an executor"])
def workers(request):
    with ThreadPoolExecutor(1) as pool:
        choices = {"one thread": {"threads": 1}, "two threads": {"threads": 2}}
        yield choices.get(request.param, {"executor": pool})


@pytest.mark.parametrize("options", [{}, {"split_k": 2, "promote_every": 16}], ids=str)
def test_progress_rises_to_the_total_in_the_callers_thread(workers, options):
    A, reports = np.ones((2048, 50), np.float16), []

    def progress(done, total):
        reports.append((done, total, threading.current_thread()))

    mmaspec.gemm(A, A.T, arch="H100", progress=progress, **workers, **options)
    done, totals, threads = zip(*reports, strict=True)
    assert set(totals) == {2048 * 2048 * 50} and set(threads) == {threading.current_thread()}
    assert list(done) == sorted(done) and done.index(totals[0]) == len(done) - 1
    assert any(0 < count < totals[0] for count in done) or "executor" in workers


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_every_thread_at_its_next_stretch(threads, stretches, monkeypatch):
    """The product has 65,536 stretches. The signal comes in the third."""
    A, multiply = np.broadcast_to(np.float16(1), (1024, 1 << 22)), Paths.multiply
    main, lock = threading.main_thread(), threading.Lock()

    def interrupted(*arguments, **options):
        if len(stretches) >= 2 and lock.acquire(blocking=False):
            signal.pthread_kill(main.ident, signal.SIGINT)
        return multiply(*arguments, **options)

    monkeypatch.setattr(Paths, "multiply", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            mmaspec.gemm(A, A.T, arch="H100", threads=threads)
    finally:
        signal.signal(signal.SIGINT, previous)
    for thread in set(stretches) - {main}:
        thread.join(60)  # A pool doesn't wait for a thread that it was starting at the signal.
        assert not thread.is_alive()
    assert len(stretches) < 500


def test_an_interruption_cancels_what_an_executor_has_not_begun():
    A, futures, release = np.ones((2048, 64), np.float16), [], threading.Event()

    class Watched(ThreadPoolExecutor):
        def submit(self, *arguments):
            futures.append(super().submit(*arguments))
            return futures[-1]

    def interrupt(done, total):
        raise KeyboardInterrupt

    with Watched(1, initializer=release.wait) as pool:
        try:
            with pytest.raises(KeyboardInterrupt):
                mmaspec.gemm(A, A.T, arch="H100", executor=pool, progress=interrupt)
        finally:
            release.set()
    assert len(futures) > 1 and all(future.cancelled() for future in futures)


def test_operands_that_broadcast_are_never_expanded():
    A, B = np.ones((200, 1, 2, 512), np.float16), np.ones((200, 512, 2), np.float16)
    mmaspec.gemm(A[:8], B, arch="H100")
    tracemalloc.start()
    try:
        D = mmaspec.gemm(A, B, arch="H100", threads=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (D == 512).all() and peak < 200 * A.nbytes / 10
