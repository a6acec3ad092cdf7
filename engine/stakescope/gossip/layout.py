"""The positions at which a graph's nodes are drawn."""

import numpy as np
lazy import networkx as nx

from stakescope.arrays import FloatArray, IntArray
from stakescope.gossip.topologies import compute_grid_width

# Larger graphs are drawn on a circle.
_MAX_FILE_SPRING_LAYOUT_SIZE = 300
_MAX_RANDOM_SPRING_LAYOUT_SIZE = 100

_JITTER_STD = 0.02
_MIN_EXTENT = 1e-9


def compute_layout(topology: str | None, node_count: int, sources: IntArray, targets: IntArray) -> FloatArray:
    """Return the nodes' positions in the unit square, as an array of shape (node_count, 2).

    Args:
        topology: A key of `TOPOLOGIES`, or None for a graph from a file.
        node_count: The number of nodes.
        sources: The source node of each edge.
        targets: The target node of each edge.
    """
    if topology in ("grid", "path"):
        positions = _compute_grid_layout(node_count, reverse_odd_rows=topology == "path")
    elif topology == "star":
        positions = _compute_circular_layout(node_count, period=node_count - 1)
        positions[0] = 0  # the hub
    elif topology in ("random", "scale-free") and node_count <= _MAX_RANDOM_SPRING_LAYOUT_SIZE:
        positions = _compute_spring_layout(node_count, sources, targets, use_spectral_start=False)
    elif topology is None and node_count <= _MAX_FILE_SPRING_LAYOUT_SIZE:
        positions = _compute_spring_layout(node_count, sources, targets, use_spectral_start=True)
    else:
        positions = _compute_circular_layout(node_count, period=node_count)
    return _scale_to_unit_square(positions)


def _compute_circular_layout(node_count: int, period: int) -> FloatArray:
    """Return positions clockwise around the unit circle, with `period` nodes in one revolution."""
    angles = 2 * np.pi * np.arange(node_count) / period
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _compute_grid_layout(node_count: int, reverse_odd_rows: bool) -> FloatArray:
    """Return lattice positions, row by row. `reverse_odd_rows` keeps consecutive nodes adjacent."""
    width = compute_grid_width(node_count)
    rows, columns = np.divmod(np.arange(node_count), width)
    if reverse_odd_rows:
        columns = np.where(rows % 2, width - 1 - columns, columns)
    return np.column_stack([columns, -rows]).astype(float)


def _compute_spring_layout(
    node_count: int, sources: IntArray, targets: IntArray, use_spectral_start: bool
) -> FloatArray:
    """Return a force-directed layout. Without `use_spectral_start`, a ring ends up crossing itself."""
    network = nx.Graph(np.column_stack([sources, targets]).tolist())
    initial_positions = None
    if use_spectral_start:
        # Add jitter so that nodes with equal spectral coordinates separate.
        jitter = np.random.default_rng(0).normal(0, _JITTER_STD, (node_count, 2))
        spectral_positions = nx.spectral_layout(network)
        initial_positions = {node: position + jitter[node] for node, position in spectral_positions.items()}
    positions_by_node = nx.spring_layout(network, pos=initial_positions, seed=0)
    return np.array([positions_by_node[node] for node in range(node_count)])


def _scale_to_unit_square(positions: FloatArray) -> FloatArray:
    """Scale each coordinate to [0, 1]. A coordinate that is the same for all nodes becomes 0.5."""
    extents = np.ptp(positions, axis=0)
    scaled_positions = (positions - positions.min(axis=0)) / np.maximum(extents, _MIN_EXTENT)
    return np.where(extents > _MIN_EXTENT, scaled_positions, 0.5)
