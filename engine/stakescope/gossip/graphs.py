"""Undirected graphs of observers, and the construction of their weight matrices."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from stakescope.arrays import FloatArray, IntArray, set_read_only
from stakescope.gossip.layout import compute_layout
from stakescope.gossip.mixing import MixingMatrix, Spectrum
from stakescope.gossip.spectrum import SymmetricMatrix
from stakescope.gossip.topologies import TOPOLOGIES

WEIGHT_MODES = ("auto", "plain", "lazy")
"""`plain` uses the matrix A, `lazy` uses (I + A)/2, and `auto` is lazy only where A would oscillate."""


class AdjacencyMixing(NamedTuple):
    """The matrix I + adjacency, factored into its largest eigenvalue and a normalized matrix."""

    mixing: MixingMatrix
    """(I + adjacency) / top_eigenvalue."""
    top_eigenvalue: float
    centrality: FloatArray
    """Each node's eigenvector centrality, as a unit vector."""


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph. `sources` and `targets` list each edge in both directions, sorted by source."""

    name: str
    """The name of the topology, or the display name of the file."""
    node_count: int
    sources: IntArray
    targets: IntArray
    degrees: IntArray
    weight_mode: str = "auto"
    """One of `WEIGHT_MODES`."""
    is_from_file: bool = False

    def __post_init__(self) -> None:
        set_read_only(self.sources, self.targets, self.degrees)

    @property
    def edge_count(self) -> int:
        """The number of undirected edges."""
        return len(self.sources) // 2

    @cached_property
    def csr_indices(self) -> tuple[np.ndarray, np.ndarray]:
        """The row offsets and column indices in CSR format. They are unsigned, which makes kernels faster."""
        offsets = np.append(0, np.cumsum(self.degrees)).astype(np.uint32)
        set_read_only(offsets)
        return offsets, self.targets.view(np.uint32)

    def get_neighbors(self, node: int) -> IntArray:
        offsets, _ = self.csr_indices
        return self.targets[offsets[node] : offsets[node + 1]]

    def find_components(self) -> list[list[int]]:
        """Return the connected components, the largest first, each with its nodes in ascending order."""
        shape = (self.node_count, self.node_count)
        adjacency = csr_array((np.ones(len(self.sources)), (self.sources, self.targets)), shape)
        component_count, labels = connected_components(adjacency, directed=False)
        components = [np.flatnonzero(labels == label).tolist() for label in range(component_count)]
        return sorted(components, key=len, reverse=True)

    @cached_property
    def metropolis_mixing(self) -> MixingMatrix:
        """The matrix with 1/max(dᵢ, dⱼ) on each edge, where d is the degree, in the graph's `weight_mode`."""
        return self.build_weighted_mixing(np.ones(self.node_count))

    def build_weighted_mixing(self, sample_counts: FloatArray) -> MixingMatrix:
        """Return the Metropolis–Hastings matrix whose limit weights each observer by its sample count.

        An edge has the weight min(1/dᵢ, nⱼ/(nᵢ·dⱼ)), where d is the degree (Rahimian and Jadbabaie,
        equation 4). The diagonal makes each row sum to 1.

        Args:
            sample_counts: The positive sample count nᵢ of each observer.

        Returns:
            That matrix, or its lazy form if `weight_mode` selects it.
        """
        sources = self.sources
        targets = self.targets
        weights = np.minimum(
            1 / self.degrees[sources],
            sample_counts[targets] / (sample_counts[sources] * self.degrees[targets]),
        )
        self_weights = np.maximum(1 - np.bincount(sources, weights, self.node_count), 0.0)

        # Scaling entry (i, j) by √(nᵢ/nⱼ) gives a symmetric matrix with the same eigenvalues.
        sqrt_counts = np.sqrt(sample_counts)
        symmetric_weights = weights * (sqrt_counts[sources] / sqrt_counts[targets])
        symmetric_matrix = SymmetricMatrix(*self.csr_indices, symmetric_weights, self_weights)
        spectrum = Spectrum(symmetric_matrix, top_eigenvector=sqrt_counts)

        if self.weight_mode == "lazy" or (self.weight_mode == "auto" and spectrum.needs_lazy_mixing):
            return MixingMatrix(weights, self_weights, spectrum, is_lazy=True).to_lazy()
        return MixingMatrix(weights, self_weights, spectrum)

    @cached_property
    def adjacency_mixing(self) -> AdjacencyMixing:
        """The matrix of the `heuristic` rule (Rahimian and Jadbabaie, equation 1)."""
        # Dividing by the largest row sum puts the eigenvalues in [−1, 1], as SymmetricMatrix requires.
        max_row_sum = 1.0 + int(self.degrees.max())
        scaled_eigenvalue, centrality = self._build_scaled_adjacency(max_row_sum).compute_top_eigenpair()
        set_read_only(centrality)
        top_eigenvalue = scaled_eigenvalue * max_row_sum
        matrix = self._build_scaled_adjacency(top_eigenvalue)
        mixing = MixingMatrix(matrix.weights, matrix.diagonal, Spectrum(matrix, centrality))
        return AdjacencyMixing(mixing, top_eigenvalue, centrality)

    def _build_scaled_adjacency(self, divisor: float) -> SymmetricMatrix:
        """Return (I + adjacency) / divisor."""
        weights = np.full(len(self.sources), 1 / divisor)
        diagonal = np.full(self.node_count, 1 / divisor)
        return SymmetricMatrix(*self.csr_indices, weights, diagonal)

    def build_dense_matrix(self, weights: FloatArray, self_weights: FloatArray) -> FloatArray:
        """Return the matrix with `weights` on the directed edges and `self_weights` on the diagonal."""
        return SymmetricMatrix(*self.csr_indices, weights, self_weights).to_dense()

    @cached_property
    def node_positions(self) -> FloatArray:
        """The positions for drawing, in the unit square, of shape (node_count, 2)."""
        topology = None if self.is_from_file else self.name
        positions = compute_layout(topology, self.node_count, self.sources, self.targets)
        set_read_only(positions)
        return positions


@lru_cache(maxsize=2)
def build_graph(topology: str, node_count: int, seed: int, weight_mode: str = "auto") -> Graph:
    """Return a connected graph of the named `topology`. Only the random topologies use `seed`."""
    endpoints = TOPOLOGIES[topology](node_count, Random(seed))
    return build_graph_from_edges(topology, node_count, endpoints, weight_mode, is_from_file=False)


def build_graph_from_edges(
    name: str, node_count: int, endpoints: IntArray, weight_mode: str, is_from_file: bool = True
) -> Graph:
    """Return the graph with the edges in `endpoints`, an array of shape (2, edge count).

    Edge directions, duplicate edges and self-loops are ignored. The graph is not checked for connectivity.
    """
    adjacency = np.zeros((node_count, node_count), bool)
    adjacency[endpoints[0], endpoints[1]] = True
    adjacency[endpoints[1], endpoints[0]] = True
    np.fill_diagonal(adjacency, False)
    sources, targets = np.divmod(np.flatnonzero(adjacency).astype(np.int32), node_count)
    return Graph(
        name=name,
        node_count=node_count,
        sources=sources,
        targets=targets,
        degrees=np.bincount(sources, minlength=node_count),
        weight_mode=weight_mode,
        is_from_file=is_from_file,
    )
