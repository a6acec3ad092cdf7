"""`make soak`: send 20,000 random events over at least 15 minutes, and fail if memory keeps growing."""

import asyncio
import contextlib
import gc
import os
import sys
import tempfile
import time
from collections import Counter

from benchmarks.measure import read_memory_megabytes
from stakescope.warmup import load_kernels
from tests.app_driver import run_app, send_random_events

BATCH_COUNT = 10
EVENTS_PER_BATCH = 2000
SECONDS_PER_BATCH = 90
MAX_MEMORY_GROWTH = 0.1


async def measure_memory_growth(seed):
    """Return the peak relative growth of resident memory after the second batch of events."""
    load_kernels()
    start_time = time.monotonic()
    megabytes_by_batch = []
    event_counts = Counter()
    async with run_app() as driver:
        for batch_number in range(1, BATCH_COUNT + 1):
            event_counts += await send_random_events(driver, EVENTS_PER_BATCH, seed + batch_number)
            await asyncio.sleep(start_time + SECONDS_PER_BATCH * batch_number - time.monotonic())
            gc.collect()
            megabytes = read_memory_megabytes(os.getpid(), "VmRSS")
            megabytes_by_batch.append(megabytes)
            elapsed_seconds = time.monotonic() - start_time
            progress = (
                f"{EVENTS_PER_BATCH * batch_number:,} events, {elapsed_seconds:.0f} s, {megabytes:.0f} MB"
            )
            print(progress, file=sys.__stdout__, flush=True)  # Textual captures sys.stdout.
    print("Events by context:", ", ".join(f"{name} {count:,}" for name, count in event_counts.most_common()))
    return max(megabytes_by_batch[1:]) / megabytes_by_batch[1] - 1


def main():
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        growth = asyncio.run(measure_memory_growth(seed))
    print(f"Memory grew {growth:.1%} after the second batch, by when every view is loaded.")
    return int(growth > MAX_MEMORY_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
