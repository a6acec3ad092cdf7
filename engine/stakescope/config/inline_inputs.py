"""An observers' graph and data that are passed from Python instead of a file. They compare by identity."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from stakescope.config import limits
from stakescope.config.value_types import InlineInput, PathType
from stakescope.errors import InputError, quote_value

_SAMPLE_COLUMN_NAMES = ("observed", "wins")
_COLUMN_KEYS = {"observed", "wins", "samples", "sum"}
_ID_COLUMN_NAME = "observer"


@dataclass(frozen=True, eq=False, repr=False)
class InlineGraph(InlineInput):
    """The edges of a graph, with each node's id as text."""

    edges: list[tuple[str, str]]
    node_ids: list[str]
    """Every node, including any without an edge."""
    notes: tuple[str, ...] = ()

    noun = "graph"

    def to_python(self) -> list[tuple[str, str]]:
        return list(self.edges)


@dataclass(frozen=True, eq=False, repr=False)
class InlineTable(InlineInput):
    """Equally long columns by name."""

    columns: dict[str, list[Any]]

    noun = "data"

    def to_python(self) -> dict[str, list[Any]]:
        return {name: list(values) for name, values in self.columns.items()}


class GraphSourceType(PathType):
    """The path of an edge list, a networkx graph, pairs of ids, or a data frame of edges."""

    def coerce_value(self, value: Any) -> Any:
        if isinstance(value, InlineGraph):
            return value
        if hasattr(value, "edges"):
            return _convert_networkx_graph(value)
        if hasattr(value, "columns"):
            return _convert_pairs(_get_frame_pairs(value))
        # The edge view of a networkx graph is a mapping whose keys are the pairs.
        if isinstance(value, Mapping) and not all(isinstance(key, tuple) for key in value):
            raise InputError("takes a networkx graph or pairs of ids; networkx.Graph converts a mapping")
        if _is_collection(value):
            return _convert_pairs(value)
        return super().coerce_value(value)


class TableSourceType(PathType):
    """The path of a data file, a data frame, a mapping of columns, or a mapping from id to two counts."""

    def coerce_value(self, value: Any) -> Any:
        if isinstance(value, InlineTable):
            return value
        if hasattr(value, "columns"):
            return _convert_frame(value)
        if isinstance(value, Mapping):
            return _convert_mapping(value)
        if _is_collection(value):
            raise InputError("takes a file, a data frame, or a mapping from each id to (observed, wins)")
        return super().coerce_value(value)


def _is_collection(value: object) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0
    )


def _convert_networkx_graph(graph: Any) -> InlineGraph:
    limits.OBSERVERS.check_value(len(graph), "give a smaller graph")
    node_ids = [str(node) for node in graph]
    if len(set(node_ids)) < len(node_ids):
        raise InputError("has two nodes with the same text, such as 1 and '1'; rename one")
    notes = []
    if graph.is_directed():
        notes.append("edge directions are ignored")
    if any(attributes for _, _, attributes in graph.edges(data=True)):
        notes.append("edge attributes, such as weights, are ignored")
    return InlineGraph(
        [(str(source), str(target)) for source, target in graph.edges()], node_ids, tuple(notes)
    )


def _get_frame_pairs(frame: Any) -> Iterable[tuple[Any, Any]]:
    names = list(frame.columns)
    if "source" in names and "target" in names:
        names = ["source", "target"]
    if len(set(names)) != 2:
        raise InputError("needs two columns of ids, or columns named source and target")
    return zip(frame[names[0]], frame[names[1]], strict=True)


def _convert_pairs(pairs: Iterable[Any]) -> InlineGraph:
    edges = []
    for index, pair in enumerate(pairs):
        limits.EDGES.check_value(index + 1, "give each edge once")
        endpoints = list(islice(pair, 3)) if _is_collection(pair) else []
        if len(endpoints) != 2 or any(map(is_missing_value, endpoints)):
            raise InputError(f"has {quote_value(pair)} at index {index:,}, which is not a pair of ids")
        edges.append((str(endpoints[0]), str(endpoints[1])))
    node_ids = list(dict.fromkeys(node_id for edge in edges for node_id in edge))
    return InlineGraph(edges, node_ids)


def is_missing_value(value: object) -> bool:
    """Return whether `value` is None, blank, or a missing value of NumPy or pandas."""
    if isinstance(value, str):
        return not value.strip()
    return str(value) in ("None", "nan", "<NA>", "NaT")


def _convert_frame(frame: Any) -> InlineTable:
    """Return the columns of `frame`. Its index holds the ids if it is named, or if no column does."""
    limits.OBSERVERS.check_value(len(frame), "give fewer rows")
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError("has several columns of the same name; keep one")
    columns = {str(name): list(frame[name]) for name in frame.columns}
    index = getattr(frame, "index", None)
    if index is not None and (index.name is not None or len(columns) == len(_SAMPLE_COLUMN_NAMES)):
        columns.setdefault(_ID_COLUMN_NAME, list(index))
    return _make_table(columns)


def _convert_mapping(mapping: Mapping[Any, Any]) -> InlineTable:
    if not all(map(_is_collection, mapping.values())):
        raise InputError("must map each id to (observed, wins), or each column's name to its values")
    if mapping.keys() & _COLUMN_KEYS:
        return _make_table({str(name): _get_column_values(values) for name, values in mapping.items()})
    columns: dict[str, list[Any]] = {_ID_COLUMN_NAME: list(mapping)}
    for observer_id, counts in mapping.items():
        if not isinstance(counts, Mapping):
            counts = list(counts)
            if len(counts) != len(_SAMPLE_COLUMN_NAMES):
                raise InputError(f"must map {quote_value(observer_id)} to two numbers: (observed, wins)")
            counts = dict(zip(_SAMPLE_COLUMN_NAMES, counts, strict=True))
        for name, count in counts.items():
            columns.setdefault(str(name), []).append(count)
    return _make_table(columns)


def _get_column_values(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, Mapping):
        raise InputError("has a mapping as a column; give a list, or the data frame itself")
    return list(values)


def _make_table(columns: dict[str, list[Any]]) -> InlineTable:
    """Return a table of `columns`. If they are only the two counts, the observers are numbered from 0."""
    lengths = {len(values) for values in columns.values()}
    if len(lengths) > 1:
        raise InputError("has columns of different lengths; give every observer each value")
    if len(columns) == len(_SAMPLE_COLUMN_NAMES):
        columns.setdefault(_ID_COLUMN_NAME, list(range(lengths.pop())))
    return InlineTable(columns)
