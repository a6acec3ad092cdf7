"""Python objects as inputs, and the keywords that a result records."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import stakescope
from stakescope import InputError
from tests.test_api import CALLS

EDGES = [("n10", "n2"), ("n2", "hub"), ("hub", "n1"), ("n1", "n10"), ("hub", "n10")]
SAMPLES = {"n1": (5000, 3), "hub": (90_000, 41), "n2": (0, 0), "n10": (20_000, 12)}
FRAME = pd.DataFrame(
    [(name, *counts) for name, counts in SAMPLES.items()], columns=["observer", "observed", "wins"]
)


def assert_same_rows(first, second):
    pd.testing.assert_frame_equal(pd.DataFrame(first.rows), pd.DataFrame(second.rows))


@pytest.mark.parametrize(
    "graph",
    [
        EDGES,
        [list(edge) for edge in reversed(EDGES)],
        iter(EDGES),
        set(EDGES),
        np.array(EDGES),
        nx.Graph(EDGES),
        nx.Graph(EDGES).edges,
        nx.MultiDiGraph(EDGES * 2),
        nx.to_pandas_edgelist(nx.Graph(EDGES)).assign(weight=2),
    ],
    ids=lambda graph: type(graph).__name__,
)
def test_graph_object_matches_its_file(graph, write):
    path = write("".join(f"{source},{target}\n" for source, target in EDGES))
    assert_same_rows(
        stakescope.observers(graph=graph, shares="skewed"), stakescope.observers(graph=path, shares="skewed")
    )


@pytest.mark.parametrize(
    "data",
    [
        SAMPLES,
        FRAME,
        FRAME.set_index("observer").astype(float),
        FRAME.to_dict("list"),
        FRAME.set_index("observer").to_dict("index"),
        FRAME.set_axis(["id", "samples", "sum"], axis=1).assign(note="x"),
    ],
)
def test_data_object_matches_its_file(data, write):
    expected = stakescope.observers(graph=EDGES, data=write(FRAME.to_csv(index=False)))
    assert_same_rows(stakescope.observers(graph=EDGES, data=data), expected)


def test_real_valued_sums_keep_every_digit():
    sums = [-1.234, 1e-7, 1234.567891234567]
    result = stakescope.observers(
        data={"samples": [5, 6, 7], "sum": sums}, signal="gaussian", graph=nx.path_graph(3)
    )
    assert result.rows["wins"].tolist() == sums


def test_graphs_are_compared_and_nodes_may_be_tuples():
    result = stakescope.observers(graph=[nx.grid_2d_graph(2, 2), EDGES, None])
    assert list(dict.fromkeys(result.rows["with_graph"])) == ["graph 1", "graph 2", "unset"]
    assert result.rows["observer"][0] == "(0, 0)"
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_ignored_weights_and_directions_are_reported():
    graph = nx.DiGraph([(0, 1, {"weight": 3}), (1, 2, {})])
    text = " ".join(stakescope.observers(graph=graph).sentences)
    assert "directions are ignored" in text
    assert "weights, are ignored" in text


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"graph": [(1, 2, 3)]}, "not a pair of ids"),
        ({"graph": [(1, 2), (2, None)]}, "at index 1, which is not a pair"),
        ({"graph": []}, "no edge between two observers"),
        ({"graph": nx.Graph({0: [1], 2: []})}, "not connected"),
        ({"graph": nx.Graph([(1, "1")])}, "two nodes with the same text"),
        ({"graph": {0: [1]}}, "networkx.Graph converts a mapping"),
        ({"graph": nx.path_graph(2001)}, "limit of 2,000 observers"),
        ({"data": {"a": 3, "b": 4}}, r"each id to \(observed, wins\)"),
        ({"data": {"a": (3, 4), "b": (5, 1)}}, "more than its samples can give"),
        ({"data": {"a": (3, -1), "b": (5, 1)}}, "position 0, column 'wins'"),
        ({"data": {"a": (3, 0.5), "b": (5, 1)}}, "position 0, column 'wins'"),
        ({"data": {"observed": [3, 4], "wins": [1]}}, "different lengths"),
        ({"data": FRAME.assign(wins=[1, np.nan, 0, 1])}, "position 1, column 'wins': is empty"),
        ({"data": FRAME.rename(columns={"wins": "score"})}, "no column 'wins'"),
        ({"data": SAMPLES, "graph": EDGES[:2]}, "'n1' is in given data but not in given graph"),
        ({"data": SAMPLES, "decimal": "comma"}, "decimal would have no effect"),
    ],
)
def test_invalid_graph_or_data_is_rejected(keywords, message):
    with pytest.raises(InputError, match=message) as caught:
        stakescope.observers(**keywords)
    assert str(caught.value).isprintable()


def test_grouping_keeps_the_drawn_population():
    rows = pd.DataFrame(stakescope.nodes(stakes=[None, {"ann": 1, "bob": 2}], nodes=5).rows)
    assert rows.groupby("with_stakes").size().to_dict() == {"drawn": 5, "population 2": 2}


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        *CALLS,
        ("epoch", {"preset": ["logos", "mina"], "seed": [1, 2], "nodes": 30}),
        ("epoch", {"duration": "3d", "stakes": {"ann": 5, "bob": 9}, "watch": "ann"}),
        ("exposure", {"hostile_nodes": "100%", "nodes": 30, "stake": "5M", "total_stake": "1B"}),
        ("threshold", {"nodes": 30}),
        ("observers", {"graph": EDGES, "data": FRAME}),
        ("infer", {"wins": {501: 7, 503: 3}, "expected": 9}),
        ("accuracy", {"estimators": {"rate": np.divide}, "trials": 0}),
    ],
)
def test_scenario_repeats_the_result(command, keywords):
    function = getattr(stakescope, command)
    result = function(**keywords)
    repeated = function(**result.scenario)
    assert_same_rows(repeated, result)
    assert repeated.scenario == result.scenario == pickle.loads(pickle.dumps(result)).scenario


def test_scenario_holds_the_values_that_were_used():
    scenario = stakescope.accuracy(preset="logos", observed=["10%", 1], trials=0).scenario
    assert (scenario["slots"], scenario["observed"], scenario["tolerance"]) == (648_000, [0.1, 1], 0.1)
    assert not scenario.keys() & {"seed", "nodes", "preset", "hostile_stake"}
    assert stakescope.threshold(nodes=30).scenario["hostile_stake"] == 0.1
