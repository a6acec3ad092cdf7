"""The edge list of each named topology, as an array of shape (2, edge count).

networkx generates the random topologies. The deterministic ones are index ranges, so that the default run
does not import networkx, and a complete graph of 2,000 nodes takes milliseconds instead of seconds.
"""

import math
from collections.abc import Callable
from random import Random

import numpy as np
lazy import networkx as nx

from stakescope.arrays import IntArray

_SMALL_WORLD_NEIGHBOR_COUNT = 4
_REWIRING_PROBABILITY = 0.2
_MAX_SMALL_WORLD_ATTEMPTS = 1000
_SCALE_FREE_EDGES_PER_NODE = 2


def compute_grid_width(node_count: int) -> int:
    """Return the side of the smallest square lattice that holds `node_count` nodes."""
    return math.ceil(math.sqrt(node_count))


def _build_path(node_count: int, _rng: Random) -> IntArray:
    return np.stack([np.arange(node_count - 1), np.arange(1, node_count)])


def _build_ring(node_count: int, _rng: Random) -> IntArray:
    return np.stack([np.arange(node_count), np.arange(1, node_count + 1) % node_count])


def _build_star(node_count: int, _rng: Random) -> IntArray:
    return np.stack([np.zeros(node_count - 1, int), np.arange(1, node_count)])


def _build_grid(node_count: int, rng: Random) -> IntArray:
    """Return a square lattice, numbered row by row. The last row may be incomplete."""
    width = compute_grid_width(node_count)
    path_edges = _build_path(node_count, rng)
    horizontal_edges = path_edges[:, path_edges[1] % width > 0]
    vertical_edges = np.stack([np.arange(node_count - width), np.arange(width, node_count)])
    return np.hstack([horizontal_edges, vertical_edges])


def _build_complete(node_count: int, _rng: Random) -> IntArray:
    return np.array(np.triu_indices(node_count, 1))


def _build_random(node_count: int, rng: Random) -> IntArray:
    """Return an Erdős–Rényi graph on n nodes with p = 1.5 ln(n) / n, plus a path through its components."""
    edge_probability = 1.5 * math.log(node_count) / node_count
    graph = nx.fast_gnp_random_graph(node_count, edge_probability, seed=rng)
    nx.add_path(graph, [min(component) for component in nx.connected_components(graph)])
    return np.array(graph.edges).T


def _build_small_world(node_count: int, rng: Random) -> IntArray:
    """Return a connected Watts–Strogatz graph."""
    if node_count == 2:
        return _build_path(node_count, rng)
    neighbor_count = min(_SMALL_WORLD_NEIGHBOR_COUNT, node_count - 1)
    graph = nx.connected_watts_strogatz_graph(
        node_count, neighbor_count, _REWIRING_PROBABILITY, tries=_MAX_SMALL_WORLD_ATTEMPTS, seed=rng
    )
    return np.array(graph.edges).T


def _build_scale_free(node_count: int, rng: Random) -> IntArray:
    """Return a Barabási–Albert graph."""
    edges_per_node = min(_SCALE_FREE_EDGES_PER_NODE, node_count - 1)
    return np.array(nx.barabasi_albert_graph(node_count, edges_per_node, seed=rng).edges).T


TOPOLOGIES: dict[str, Callable[[int, Random], IntArray]] = {
    "ring": _build_ring,
    "path": _build_path,
    "star": _build_star,
    "grid": _build_grid,
    "complete": _build_complete,
    "random": _build_random,
    "small-world": _build_small_world,
    "scale-free": _build_scale_free,
}
