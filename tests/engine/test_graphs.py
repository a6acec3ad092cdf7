"""Topologies against networkx and release 0.2.0; spectra against closed forms and the dense solver."""

import hashlib
import math
import subprocess
import sys
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest

from stakescope.gossip.graphs import build_graph, build_graph_from_edges
from stakescope.gossip.topologies import TOPOLOGIES

SPARSE_NODE_COUNT = 600  # above the limit of the dense solver
RELEASED_EDGE_DIGESTS = {
    "random": "65d5e1f97c7c3712",
    "small-world": "11f198a3e04fea5d",
    "scale-free": "d7c6004ffc1ee4e0",
}
"""From the generators of release 0.2.0, which did not use networkx. An upgrade must not change them."""


def build_networkx_grid(node_count):
    width = math.ceil(math.sqrt(node_count))
    square = nx.convert_node_labels_to_integers(nx.grid_2d_graph(width, width), ordering="sorted")
    return square.subgraph(range(node_count))


@pytest.mark.parametrize(
    ("topology", "build_expected"),
    [
        ("ring", nx.cycle_graph),
        ("path", nx.path_graph),
        ("star", lambda node_count: nx.star_graph(node_count - 1)),
        ("grid", build_networkx_grid),
        ("complete", nx.complete_graph),
    ],
)
def test_deterministic_topology_matches_networkx(topology, build_expected):
    for node_count in [*range(2, 12), 50, 131]:
        graph = build_graph(topology, node_count, 0)
        expected_edges = sorted(build_expected(node_count).to_directed().edges)
        assert list(zip(graph.sources, graph.targets, strict=True)) == expected_edges


@pytest.mark.parametrize("topology", RELEASED_EDGE_DIGESTS)
def test_seed_keeps_its_released_graph(topology):
    digest = hashlib.sha256()
    for seed, node_count in enumerate([*range(2, 12)] * 12 + [50, 131, 2000], 2**63 - 200):
        graph = build_graph(topology, node_count, seed)
        digest.update(str([graph.sources.tolist(), graph.targets.tolist()]).encode())
    assert digest.hexdigest()[:16] == RELEASED_EDGE_DIGESTS[topology]


def build_named_graph(name):
    if name in TOPOLOGIES:
        return build_graph(name, SPARSE_NODE_COUNT, 3, "plain")
    builders = {
        "tree": lambda: nx.balanced_tree(2, 8),
        "bipartite": lambda: nx.complete_bipartite_graph(300, 300),
        "hypercube": lambda: nx.convert_node_labels_to_integers(nx.hypercube_graph(9)),
    }
    network = builders[name]()
    return build_graph_from_edges(name, len(network), np.array(network.edges).T, "plain")


def compute_dense_eigenvalues(graph, mixing):
    matrix = graph.build_dense_matrix(mixing.weights, mixing.self_weights)
    return np.linalg.eigvalsh(np.sqrt(matrix * matrix.T))


@pytest.mark.parametrize("name", [*TOPOLOGIES, "tree", "bipartite", "hypercube"])
def test_iterative_solvers_match_the_dense_solver(name):
    graph = build_named_graph(name)
    sample_counts = np.random.default_rng(0).choice([1900.0, 2000.0, 2050.0], graph.node_count)
    with patch("numpy.linalg.eigvalsh", None), patch("numpy.linalg.eigh", None):
        adjacency_mixing, _, centrality = graph.adjacency_mixing
        mixings = graph.metropolis_mixing, graph.build_weighted_mixing(sample_counts), adjacency_mixing
        actual = [
            (mixing.spectrum.min_eigenvalue, mixing.spectrum.second_eigenvalue, 1) for mixing in mixings
        ]
    for mixing, extremes in zip(mixings, actual, strict=True):
        expected = compute_dense_eigenvalues(graph, mixing)
        np.testing.assert_allclose(extremes, expected[[0, -2, -1]], rtol=0, atol=1e-13)
        assert mixing.is_oscillating == (expected[0] < 1e-12 - 1)
    matrix = graph.build_dense_matrix(adjacency_mixing.weights, adjacency_mixing.self_weights)
    np.testing.assert_allclose(matrix @ centrality, centrality, rtol=0, atol=1e-14)


@pytest.mark.parametrize("node_count", [12, 2000])
def test_metropolis_spectrum_matches_closed_forms(node_count):
    expected_extremes = {
        "ring": (-1, math.cos(2 * math.pi / node_count)),
        "path": (-math.cos(math.pi / node_count), math.cos(math.pi / node_count)),
        "star": (-1 / (node_count - 1), 1 - 1 / (node_count - 1)),
        "complete": (-1 / (node_count - 1), -1 / (node_count - 1)),
    }
    for topology, expected in expected_extremes.items():
        spectrum = build_graph(topology, node_count, 0, "plain").metropolis_mixing.spectrum
        actual = (spectrum.min_eigenvalue, spectrum.second_eigenvalue)
        assert actual == pytest.approx(expected, rel=0, abs=1e-13), topology


def test_dense_solver_is_the_fallback_for_clustered_eigenvalues():
    graph = build_graph("path", SPARSE_NODE_COUNT, 0, "plain")
    mixing = graph.build_weighted_mixing(np.random.default_rng(0).lognormal(0, 8, SPARSE_NODE_COUNT))
    assert mixing.beta == pytest.approx(compute_dense_eigenvalues(graph, mixing)[-2], rel=0, abs=1e-14)
    assert "eigenvalues" in vars(mixing.spectrum.matrix)


@pytest.mark.parametrize("node_count", [7, SPARSE_NODE_COUNT])
def test_agreement_in_one_round_has_a_beta_of_exactly_zero(node_count):
    assert build_graph("complete", node_count, 0).adjacency_mixing.mixing.beta == 0


@pytest.mark.parametrize("node_count", [301, 2000])
def test_path_centrality_is_a_sine(node_count):
    expected = np.sin(np.pi * np.arange(1, node_count + 1) / (node_count + 1))
    centrality = build_graph("path", node_count, 0).adjacency_mixing.centrality
    np.testing.assert_allclose(centrality, expected / np.linalg.norm(expected), rtol=1e-10)


@pytest.mark.parametrize("path_length", [3, 9, 12, 30, 560])
def test_barbell_centrality_is_symmetric(path_length):
    """From a path of 9 nodes on, the two largest eigenvalues are equal to rounding."""
    network = nx.barbell_graph(20, path_length)
    graph = build_graph_from_edges("barbell", len(network), np.array(network.edges).T, "plain")
    adjacency_mixing, _, centrality = graph.adjacency_mixing
    np.testing.assert_allclose(centrality, centrality[::-1], rtol=0, atol=1e-10)
    for mixing in (adjacency_mixing, graph.metropolis_mixing):
        expected = compute_dense_eigenvalues(graph, mixing)[[0, -2]]
        np.testing.assert_allclose(
            [mixing.spectrum.min_eigenvalue, mixing.spectrum.second_eigenvalue], expected, rtol=0, atol=1e-13
        )


def test_components_are_listed_largest_first():
    graph = build_graph_from_edges("test", 7, np.array([[0, 5, 3, 2], [6, 1, 5, 4]]), "plain")
    assert graph.find_components() == [[1, 3, 5], [0, 6], [2, 4]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("", ""), ("topology='small-world'", "networkx"), (f"observers={SPARSE_NODE_COUNT}, rounds=5", "scipy")],
)
def test_run_imports_only_the_libraries_that_it_needs(arguments, expected):
    code = f"import sys, stakescope; stakescope.observers({arguments}); "
    code += "print(*{'networkx', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == expected
