"""Run kernels, which release the GIL, on every core, in chunks that are short enough to cancel."""

import math
import os
import time
from collections.abc import Callable
from functools import cache
lazy from concurrent.futures import ThreadPoolExecutor

from stakescope.runtime.progress import report_progress

CPU_COUNT = os.process_cpu_count() or 1

_TARGET_CHUNK_SECONDS = 0.03
_MIN_PARALLEL_SECONDS = 0.002  # Shorter chunks do not repay the overhead of the thread pool.
_MAX_CHUNK_GROWTH = 16


@cache
def get_thread_pool() -> ThreadPoolExecutor:
    """Return the shared thread pool, which is created on first use."""
    return ThreadPoolExecutor(CPU_COUNT, thread_name_prefix="stakescope")


if hasattr(os, "register_at_fork"):  # A child process has none of its parent's threads.
    os.register_at_fork(after_in_child=get_thread_pool.cache_clear)


def run_in_chunks(
    task: str,
    count: int,
    process_chunk: Callable[[slice], object],
    progress_start: float = 0.0,
    progress_end: float = 1.0,
) -> None:
    """Call `process_chunk` on slices that cover `range(count)`, and report progress between the calls.

    Args:
        task: The label of the progress reports.
        count: The number of items.
        process_chunk: Processes the items of one slice, possibly on another thread. Slice sizes adapt to the
            measured run time, so its results must not depend on them.
        progress_start: The fraction to report before the first item.
        progress_end: The fraction that corresponds to the last item.
    """
    start = 0
    chunk_size = 1
    worker_count = 1
    while start < count:
        report_progress(task, progress_start + (progress_end - progress_start) * start / count)
        # Shrink the last chunks, so that they too are divided among all workers.
        chunk_size = min(chunk_size, math.ceil((count - start) / worker_count))
        stop = min(count, start + chunk_size * worker_count)
        chunks = [slice(first, min(first + chunk_size, stop)) for first in range(start, stop, chunk_size)]

        start_time = time.perf_counter()
        if len(chunks) > 1:
            list(get_thread_pool().map(process_chunk, chunks))
        else:
            process_chunk(chunks[0])
        elapsed_seconds = max(time.perf_counter() - start_time, 1e-6)

        growth = min(_MAX_CHUNK_GROWTH, _TARGET_CHUNK_SECONDS / elapsed_seconds)
        chunk_size = max(1, int(chunk_size * growth))
        worker_count = CPU_COUNT if elapsed_seconds > _MIN_PARALLEL_SECONDS else 1
        start = stop
