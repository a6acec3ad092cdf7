"""The keywords of the API functions, as TypedDicts for editors and type checkers.

Nothing reads these classes at run time: values are validated by their parameters. tests/test_api.py checks
that each function's TypedDict has exactly the parameters of its study.
"""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Any, SupportsFloat, TypedDict

type OneOrMany[T] = T | Iterable[T | None] | None
"""One value, or several to compare (for a list parameter, to use in one run). None means not given."""
type Number = SupportsFloat | str
"""A Python or NumPy number, or text such as "10%", "1/30" or "5M"."""
type FilePath = str | PathLike[str]

type Numbers = OneOrMany[Number]
type Strings = OneOrMany[str]
type Booleans = OneOrMany[bool | str]
type Identifiers = OneOrMany[str | int]
type Paths = OneOrMany[FilePath]
type History = Numbers | Mapping[Any, Number]
"""One value for all epochs, a sequence that starts with the oldest epoch, or a mapping from epoch."""
type Stakes = FilePath | Mapping[Any, Number] | Iterable[Number | FilePath | Iterable[Any] | None] | None
"""A file, a sequence of amounts, a mapping or Series from id to amount, or several populations to compare."""
type DataSource = FilePath | Iterable[Any] | None
"""A file, a Python object that holds the same data, or several of these to compare."""
type Estimators = Mapping[str, Callable[[Any, Any], Any]] | None
"""By name, a function from arrays of observed wins and observed slots to an array of stake shares."""


class LotteryKeywords(TypedDict, total=False):
    preset: Strings
    tolerance: Numbers
    threshold: Numbers
    active_slots: Numbers
    slots: Numbers
    slot_seconds: Numbers
    epochs: Numbers
    duration: Strings


class StakeSourceKeywords(TypedDict, total=False):
    stakes: Stakes
    total_stake: Numbers
    id_column: Identifiers
    stake_column: Identifiers
    records: Identifiers
    decimal: Strings


class DistributionKeywords(TypedDict, total=False):
    seed: Numbers
    nodes: Numbers
    distribution: Strings
    shape: Numbers


class AdversaryKeywords(TypedDict, total=False):
    observed: Numbers
    hostile_nodes: Numbers
    hostile_stake: Numbers
    honest_nodes: Strings
    peers: Numbers
    hops: Numbers
    paths: Numbers
    fallback: Strings


class WatchKeywords(TypedDict, total=False):
    watch: Identifiers
    watch_rank: Numbers
    watch_stake: Numbers


class WinCountKeywords(TypedDict, total=False):
    wins_column: Identifiers
    observed_slots: Numbers
    total_wins: Numbers


class StudyKeywords(LotteryKeywords, StakeSourceKeywords, total=False):
    """The keywords of every function."""

    scenario: FilePath | None


class SimulationKeywords(StudyKeywords, DistributionKeywords, AdversaryKeywords):
    """The keywords of every function that models a population and an adversary."""


class PrivacyKeywords(SimulationKeywords, total=False):
    """The keywords of the functions that compute how long stakes stay private."""

    stake: Numbers
    level: Numbers
    cover_rate: Numbers


class EpochKeywords(SimulationKeywords, WatchKeywords, total=False):
    top: Numbers
    near: Numbers
    axis: Strings
    all_nodes: Booleans
    checkpoints: Numbers


class AccuracyKeywords(SimulationKeywords, total=False):
    stake: Numbers
    trials: Numbers
    quantity: Strings
    against: Strings
    measure: Strings


class NodesKeywords(SimulationKeywords, WinCountKeywords, total=False):
    largest: Numbers
    histogram: Strings


class ExposureKeywords(PrivacyKeywords, WatchKeywords, total=False):
    sweep: Strings


class MitigateKeywords(PrivacyKeywords, WatchKeywords, total=False):
    designs: Booleans


class ObserversKeywords(SimulationKeywords, WatchKeywords, total=False):
    observers: Numbers
    shares: Strings
    signal: Strings
    truth: Numbers
    samples: Numbers
    data: DataSource
    known_truth: Numbers
    topology: Strings
    graph: DataSource
    weights: Strings
    rounds: Numbers
    rule: Strings
    gossip_trials: Numbers
    gossip_checkpoints: Numbers


class ThresholdKeywords(PrivacyKeywords):
    pass


class InferKeywords(StudyKeywords, WinCountKeywords, total=False):
    wins: History
    expected: History
    stake: History
    whole_history: Booleans
    kept: Numbers
    coverage: Numbers
    watch: Identifiers
