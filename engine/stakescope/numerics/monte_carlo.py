"""Monte Carlo estimates of the estimators' accuracy, as in the simulations of LIP 192.

Each trial samples m and k from their exact distributions, at a cost that does not depend on T (see
`alias_tables`). A point is one pair of a stake and a slot count.

Notation: α₀ is the minimum stake; γ is the relative tolerance of an estimate; f is the share of slots with
a leader; q is the share of slots observed.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stakescope.arrays import BoolArray, FloatArray, IntArray
from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import ESTIMATOR_COUNT, ESTIMATORS, apply_estimator
from stakescope.model.lottery import compute_tolerance_band, compute_win_rate
from stakescope.numerics.alias_tables import (
    BASE_WINS_TABLE,
    DIGIT_BITS,
    FIRST_DIGIT_TABLE,
    LENGTH,
    MAX_DIGIT_COUNT,
    MIN_VALUE,
    OBSERVED_TABLE,
    OFFSET,
    RADIX,
    allocate_table_plan,
    fill_table,
    plan_tables,
    sample_table,
)
from stakescope.numerics.exact import AccuracyMetrics, Estimand
from stakescope.numerics.sampling import RandomStream, StreamKey, derive_key, make_root_key
from stakescope.numerics.win_distribution import compute_uncapped_estimate
from stakescope.runtime.jit import Kernel, jitable
from stakescope.runtime.progress import report_progress
from stakescope.runtime.threads import run_in_chunks

_DRAWS_PER_TRIAL = 2 + MAX_DIGIT_COUNT  # Each trial reserves stream positions for m, base wins and digits.
_TRIALS_PER_BLOCK = 256
_MAX_TRIALS_PER_JOB = 1 << 19
_FIRST_BATCH_TRIALS = 1 << 12
_MAX_BATCH_TRIALS = 8 * _MAX_TRIALS_PER_JOB
_BATCH_GROWTH_FACTOR = 8

# The columns of `points`.
_SLOT_COUNT = 0
_HAZARD = 1
_TRUE_VALUE = 2
_BAND_LOW = 3
_BAND_HIGH = 4

# The sums that are accumulated for each point and estimator.
_ERROR_SUM = 0
_SQUARED_ERROR_SUM = 1
_FOURTH_POWER_SUM = 2
_CORRECT_COUNT = 3
_FLOORED_COUNT = 4
_SUM_COUNT = 5


@dataclass(frozen=True, eq=False)
class SimulatedMetrics(AccuracyMetrics):
    """One estimator's simulated accuracy at each point.

    Attributes:
        mse_se: The standard error of `mse`.
        confidence_se: The standard error of `confidence`.
        floor_probability: The share of trials whose naive estimate is at most the floor.
        trial_count: The number of trials per point.
    """

    mse_se: FloatArray
    confidence_se: FloatArray
    floor_probability: FloatArray
    trial_count: int


def simulate_accuracy(
    lottery: LotteryOptions, trials: int, stakes: FloatArray, slots: FloatArray, quantity: str = "stake"
) -> Iterator[dict[str, SimulatedMetrics]]:
    """Simulate the estimators in growing batches. Batches are fixed, so the thread count has no effect.

    Args:
        lottery: Supplies f, q, α₀, γ and the seed.
        trials: The final number of trials per point.
        stakes: The true stake at each point, as a share of the total.
        slots: The slot count T at each point.
        quantity: What is estimated: "stake" or "win-probability".

    Yields:
        After each batch, the metrics of all trials so far, by estimator name.
    """
    estimand = Estimand.from_stakes(lottery, stakes, quantity)
    run_jobs = _make_job_runner(lottery, stakes, slots, estimand)

    def process_chunk(jobs: IntArray, job_sums: FloatArray, chunk: slice) -> None:
        run_jobs(jobs[chunk], job_sums[chunk], np.empty((2, 0), np.int64))

    sums = np.zeros((len(stakes), ESTIMATOR_COUNT, _SUM_COUNT))
    start = 0
    while start < trials:
        stop = min(trials, max(_FIRST_BATCH_TRIALS, _BATCH_GROWTH_FACTOR * start), start + _MAX_BATCH_TRIALS)
        jobs = _make_jobs(len(stakes), start, stop)
        job_sums = np.zeros((len(jobs), ESTIMATOR_COUNT, _SUM_COUNT))
        process_jobs = partial(process_chunk, jobs, job_sums)
        run_in_chunks("simulating", len(jobs), process_jobs, start / trials, stop / trials)
        sums += job_sums.reshape(len(stakes), -1, ESTIMATOR_COUNT, _SUM_COUNT).sum(axis=1)

        metrics = {}
        for row, (name, estimator) in enumerate(ESTIMATORS.items()):
            is_applicable = estimator.is_applicable(stakes, lottery.threshold)
            metrics[name] = summarize_trials(sums[:, row], stop, estimand, is_applicable)
        yield metrics
        start = stop


def iter_trial_counts(
    lottery: LotteryOptions, trials: int, stakes: FloatArray, slots: FloatArray
) -> Iterator[tuple[int, IntArray, IntArray]]:
    """Yield the trials of `simulate_accuracy` in batches, as a point's index and arrays of m and of k."""
    run_jobs = _make_job_runner(lottery, stakes, slots, Estimand.from_stakes(lottery, stakes))
    jobs = _make_jobs(len(stakes), 0, trials)
    for index, (point, start, stop) in enumerate(jobs.tolist()):
        report_progress("simulating", index / len(jobs))
        counts = np.empty((2, stop - start), np.int64)
        run_jobs(jobs[[index]], np.zeros((1, ESTIMATOR_COUNT, _SUM_COUNT)), counts)
        yield point, counts[0], counts[1]


def _make_job_runner(
    lottery: LotteryOptions, stakes: FloatArray, slots: FloatArray, estimand: Estimand
) -> Callable[[IntArray, FloatArray, IntArray], None]:
    """Return a function that takes the `jobs`, `out` and `counts` of `_run_jobs`, and supplies the rest."""
    hazards = stakes * compute_win_rate(lottery.active_slots)
    band_low, band_high = compute_tolerance_band(estimand.true_values, lottery.tolerance)
    points = np.column_stack([slots, hazards, estimand.true_values, band_low, band_high])
    keys = _make_point_keys(lottery.seed, stakes, slots)
    scratch_size = _compute_scratch_size(points, lottery.observed, *allocate_table_plan())

    def run_jobs(jobs: IntArray, out: FloatArray, counts: IntArray) -> None:
        _run_jobs(
            jobs,
            keys,
            points,
            lottery.observed,
            estimand.rate,
            estimand.floor,
            out,
            counts,
            *allocate_table_plan(),
            np.empty(scratch_size, np.uint64),
            np.empty(scratch_size),
            np.empty((2, scratch_size), np.int64),
        )

    return run_jobs


def _make_point_keys(seed: int, stakes: FloatArray, slots: FloatArray) -> np.ndarray:
    """Return each point's stream key, which depends on its stake and slot count but not on its index."""
    derive_keys: Any = derive_key  # Called from Python, it also accepts arrays.
    stake_keys = derive_keys(make_root_key(seed, RandomStream.TRIALS), stakes.view(np.int64))
    return np.asarray(derive_keys(stake_keys, slots.astype(np.int64)))


def _make_jobs(point_count: int, start: int, stop: int) -> IntArray:
    """Return rows (point, first trial, stop trial) that cover `range(start, stop)` for every point."""
    jobs = []
    for point in range(point_count):
        for job_start in range(start, stop, _MAX_TRIALS_PER_JOB):
            jobs.append((point, job_start, min(stop, job_start + _MAX_TRIALS_PER_JOB)))
    return np.array(jobs)


def summarize_trials(
    sums: FloatArray, trial_count: int, estimand: Estimand, is_applicable: BoolArray
) -> SimulatedMetrics:
    """Convert one estimator's `sums` to metrics.

    Each point has a row: the sums of the error, of its square and of its fourth power, then the numbers of
    correct estimates and of naive estimates at the floor.
    """
    means = np.where(is_applicable, sums.T / trial_count, np.nan)
    bias = means[_ERROR_SUM]
    mse = means[_SQUARED_ERROR_SUM]
    confidence = means[_CORRECT_COUNT]
    degrees_of_freedom = trial_count - 1 if trial_count > 1 else math.nan
    return SimulatedMetrics(
        mean=np.maximum(estimand.true_values + bias, 0.0),
        bias=bias,
        variance=np.maximum(mse - bias**2, 0.0),
        mse=mse,
        confidence=confidence,
        mse_se=np.sqrt(np.maximum(means[_FOURTH_POWER_SUM] - mse**2, 0.0) / degrees_of_freedom),
        confidence_se=np.sqrt(confidence * (1 - confidence) / degrees_of_freedom),
        floor_probability=sums[:, _FLOORED_COUNT] / trial_count,
        trial_count=trial_count,
    )


@Kernel
def _compute_scratch_size(
    points: FloatArray, observed_share: float, parameters: FloatArray, layout: IntArray
) -> int:
    """Return an array length that fits both a block of trials and the alias tables of any of `points`."""
    size = _TRIALS_PER_BLOCK
    for point in points:
        last_table = plan_tables(point[_SLOT_COUNT], observed_share, point[_HAZARD], parameters, layout) - 1
        size = max(size, layout[last_table, OFFSET] + layout[last_table, LENGTH])
    return size


@Kernel
def _run_jobs(
    jobs: IntArray,
    keys: np.ndarray,
    points: FloatArray,
    observed_share: float,
    rate: float,
    floor: float,
    out: FloatArray,
    counts: IntArray,
    parameters: FloatArray,
    layout: IntArray,
    entries: np.ndarray,
    float_scratch: FloatArray,
    int_scratch: IntArray,
) -> None:
    """Build the alias tables of each job and run its trials.

    Args:
        jobs: Rows (point, first trial, stop trial).
        keys: The stream key of each point.
        points: Rows (T, hazard, true value, lower end and upper end of the tolerance band).
        observed_share: q.
        rate: −log(1 − f) to estimate a stake, or 0 to estimate a win probability.
        floor: The threshold, in the unit of the true values.
        out: The sums at `[job, estimator]`, to which the trials are added.
        counts: Two rows that receive the m and the k of each trial of a single job, or two empty rows.
        parameters: Scratch space from `allocate_table_plan`.
        layout: Scratch space from `allocate_table_plan`.
        entries: uint64 scratch space whose length is the result of `_compute_scratch_size`.
        float_scratch: Scratch space of that length.
        int_scratch: Scratch space with two rows of that length.
    """
    previous_slot_count = 0.0
    for job in range(len(jobs)):
        point = points[jobs[job, 0]]
        slot_count = point[_SLOT_COUNT]
        table_count = plan_tables(slot_count, observed_share, point[_HAZARD], parameters, layout)
        # The table of m does not depend on the stake, so it is rebuilt only if T changes.
        first_table = BASE_WINS_TABLE if slot_count == previous_slot_count else OBSERVED_TABLE
        previous_slot_count = slot_count
        for table in range(first_table, table_count):
            offset = layout[table, OFFSET]
            length = layout[table, LENGTH]
            min_value = layout[table, MIN_VALUE]
            table_entries = entries[offset : offset + length]
            fill_table(parameters[table], min_value, table_entries, float_scratch[:length], int_scratch)

        key = keys[jobs[job, 0]]
        stop_trial = jobs[job, 2]
        observed = int_scratch[0]
        wins = int_scratch[1]
        # Each step processes a whole block, so that the processor can overlap independent trials.
        for first_trial in range(jobs[job, 1], stop_trial, _TRIALS_PER_BLOCK):
            size = min(_TRIALS_PER_BLOCK, stop_trial - first_trial)
            _sample_counts(key, first_trial, size, layout[:table_count], entries, observed, wins)
            if counts.shape[1]:
                for index in range(size):
                    counts[0, first_trial - jobs[job, 1] + index] = observed[index]
                    counts[1, first_trial - jobs[job, 1] + index] = wins[index]
            for index in range(size):
                losses = observed[index] - wins[index]
                estimate = compute_uncapped_estimate(float(wins[index]), float(losses), rate)
                float_scratch[index] = min(1.0, estimate)
            _accumulate_errors(float_scratch[:size], point, floor, out[job])


@jitable
def _sample_counts(
    key: StreamKey,
    first_trial: int,
    trial_count: int,
    layout: IntArray,
    entries: np.ndarray,
    observed: IntArray,
    wins: IntArray,
) -> None:
    """Write the m and the k of `trial_count` consecutive trials to `observed` and `wins`."""
    for index in range(trial_count):
        random_bits = derive_key(key, (first_trial + index) * _DRAWS_PER_TRIAL)
        observed[index] = sample_table(layout, entries, OBSERVED_TABLE, random_bits)
    for index in range(trial_count):
        random_bits = derive_key(key, (first_trial + index) * _DRAWS_PER_TRIAL + 1)
        wins[index] = sample_table(layout, entries, BASE_WINS_TABLE, random_bits)
    min_observed = layout[OBSERVED_TABLE, MIN_VALUE]
    for digit_index in range((len(layout) - FIRST_DIGIT_TABLE) // RADIX):
        for index in range(trial_count):
            digit = ((observed[index] - min_observed) >> (DIGIT_BITS * digit_index)) & (RADIX - 1)
            table = FIRST_DIGIT_TABLE + RADIX * digit_index + digit
            random_bits = derive_key(key, (first_trial + index) * _DRAWS_PER_TRIAL + 2 + digit_index)
            wins[index] += sample_table(layout, entries, table, random_bits)


@jitable
def _accumulate_errors(
    naive_estimates: FloatArray, point: FloatArray, floor: float, sums: FloatArray
) -> None:
    """Add the trials that produced `naive_estimates` to every estimator's row of `sums`."""
    true_value = point[_TRUE_VALUE]
    band_low = point[_BAND_LOW]
    band_high = point[_BAND_HIGH]
    for row in range(ESTIMATOR_COUNT):
        # Local variables stay in registers during the loop, which array elements would not.
        error_sum = sums[row, _ERROR_SUM]
        squared_error_sum = sums[row, _SQUARED_ERROR_SUM]
        fourth_power_sum = sums[row, _FOURTH_POWER_SUM]
        correct_count = sums[row, _CORRECT_COUNT]
        floored_count = sums[row, _FLOORED_COUNT]
        for naive in naive_estimates:
            estimate = apply_estimator(row, naive, floor, naive < floor)
            error = estimate - true_value
            error_sum += error
            squared_error_sum += error**2
            fourth_power_sum += error**4
            correct_count += (band_low <= estimate) & (estimate <= band_high)
            floored_count += naive <= floor
        sums[row, _ERROR_SUM] = error_sum
        sums[row, _SQUARED_ERROR_SUM] = squared_error_sum
        sums[row, _FOURTH_POWER_SUM] = fourth_power_sum
        sums[row, _CORRECT_COUNT] = correct_count
        sums[row, _FLOORED_COUNT] = floored_count
