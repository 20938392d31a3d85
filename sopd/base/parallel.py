"""Spreads jobs over this machine's cores, or over the workers of a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import cycle
from threading import Thread
from typing import Any

from threadpoolctl import ThreadpoolController

from sopd.base.errors import SopdError
from sopd.base.extras import from_extra
from sopd.base.system import available_cores

log = logging.getLogger(__name__)


_JOBS_AHEAD = 4
"""How many jobs are submitted for each thread before waiting for the oldest result."""
_cluster: ContextVar[Any] = ContextVar("cluster", default=None)
_libraries = cache(ThreadpoolController)


def spread[J, R](
    work: Callable[[J], R], jobs: Iterable[J], threads: int | None = None
) -> Generator[R]:
    """Map `work` over `jobs` in order, on the Dask cluster if one is in use.

    Otherwise use `threads` threads, by default one for each core. `work` is sent to each worker
    once, so bind large arrays to it and keep the jobs small.
    """
    if (client := _cluster.get()) is None:
        return on_cores(work, jobs, threads)
    # Submit `work` as a task instead of scattering it, so that the scheduler can recreate it if a
    # worker dies.
    shared = client.submit(_run, _identity, work, pure=False)
    slots = [worker for worker, count in client.nthreads().items() for _ in range(count)]
    round_robin = cycle(slots)

    def submit(job: J) -> Any:
        # Without a hint, Dask would run every job on the one worker that already has `work`.
        hint = {"workers": [next(round_robin)], "allow_other_workers": True} if slots else {}
        return client.submit(_run, shared, job, pure=False, **hint)

    return _in_order(submit, jobs, _JOBS_AHEAD * max(len(slots), 2))


def on_cores[J, R](
    work: Callable[[J], R], jobs: Iterable[J], threads: int | None = None
) -> Generator[R]:
    """Map `work` over `jobs` in order, on `threads` threads, by default one for each core.

    With one thread, the jobs run in the calling thread.
    """
    threads = threads or available_cores()
    # Limit BLAS to one thread. Its threads would compete with these, and they busy-wait after each
    # product on cores that other work needs.
    with _libraries().limit(limits=1, user_api="blas"):
        if threads == 1:
            yield from map(work, jobs)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from _in_order(lambda job: pool.submit(work, job), jobs, _JOBS_AHEAD * threads)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def in_background[R](function: Callable[..., R], *arguments: Any) -> Future[R]:
    """Call a function in a new thread, which cannot keep the process alive if it hangs."""
    future: Future[R] = Future()

    def run() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Make `spread` use the Dask scheduler at this address, within the `with` block."""
    if scheduler is None:
        yield
        return
    with from_extra("dask"):
        import dask
        import distributed
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            distributed.comm.get_address_host_port(scheduler, strict=False)
            client = distributed.Client(scheduler, timeout=4, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SopdError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        token = _cluster.set(client)
        try:
            with client:
                if not client.nthreads():
                    log.warning("waiting for workers to join %s", scheduler)
                yield
        finally:
            _cluster.reset(token)


def _in_order[J](submit: Callable[[J], Any], jobs: Iterable[J], ahead: int) -> Generator[Any]:
    """Yield the jobs' results in order, submitting up to `ahead` jobs in advance."""
    started: deque[Any] = deque()
    for job in jobs:
        started.append(submit(job))
        if len(started) > ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


def _run[J, R](work: Callable[[J], R], job: J) -> R:
    return work(job)


def _identity[J](value: J) -> J:
    return value
