"""The order of the matches when a query is both a number and the start of an id."""

import pytest

from stakescope.model.node_search import NodeSearch
from tests.engine.reader_helpers import read_population


@pytest.mark.parametrize(
    ("query", "expected_node"), [("002", 2), ("70000", 3), ("2", 1), ("#002", 1), ("80000", 1)]
)
def test_long_or_zero_padded_id_prefix_precedes_a_rank_or_an_amount(write, query, expected_node):
    path = write("pool,stake\n2fa,90000\nbcd,80000\n002e,70000\n70000c,500\n")
    assert NodeSearch(read_population(path)).find_nodes(query, 4)[0] == expected_node
