"""Search a population by id, rank or stake."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

import numpy as np

from stakescope.config.options import STAKE_TYPE
from stakescope.errors import InputError
from stakescope.model.population import Population, count_at_least

_RANK_PATTERN = re.compile(r"#?(\d{1,9})", re.ASCII)
_ID_PREFIX_PATTERN = re.compile(r"0\d+|\w{5,}")
"""A query that is more likely the start of an id than a number, if some id starts with it."""


class NodeSearch:
    """Ranks the nodes of one population against typed queries."""

    def __init__(self, population: Population) -> None:
        self._population = population

    def find_nodes(self, query: str, max_count: int) -> list[int]:
        """Return at most `max_count` nodes that match `query`, best match first.

        A rank ("12" or "#12") gives that node and the next ones. A share ("0.5%") or an amount ("5M") gives
        the nodes with the nearest stakes. Any text gives the ids that contain it, in any letter case. An
        exact id comes first, then the ids that start with a long or zero-padded query. An empty query
        matches every node.
        """
        query = query.strip()
        if not query:
            return list(range(min(max_count, len(self._population))))
        exact_node = self._population.find_node(query)
        numeric_matches = self._match_rank(query, max_count)
        if not numeric_matches:
            numeric_matches = self._match_stake(query, max_count)
        id_matches = islice(self._match_ids(query), max_count)
        matches: Iterable[int] = chain(numeric_matches[:1], id_matches, numeric_matches[1:])
        if _ID_PREFIX_PATTERN.fullmatch(query):
            matches = chain(islice(self._match_id_prefix(query), max_count), matches)
        if exact_node is not None:
            matches = chain([exact_node], matches)
        return list(dict.fromkeys(matches))[:max_count]

    @cached_property
    def _folded_ids(self) -> list[str]:
        node_ids = self._population.get_node_ids(range(len(self._population)))
        return [node_id.casefold() for node_id in node_ids]

    def _match_ids(self, query: str) -> Iterator[int]:
        folded_query = query.casefold()
        if folded_query in self._folded_ids:
            yield self._folded_ids.index(folded_query)
        yield from (node for node, node_id in enumerate(self._folded_ids) if folded_query in node_id)

    def _match_id_prefix(self, query: str) -> Iterator[int]:
        prefix = query.casefold()
        if prefix in self._folded_ids:
            yield self._folded_ids.index(prefix)
        yield from (node for node, node_id in enumerate(self._folded_ids) if node_id.startswith(prefix))

    def _match_rank(self, query: str, max_count: int) -> list[int]:
        match = _RANK_PATTERN.fullmatch(query.replace(",", ""))
        if not match or not int(match[1]):
            return []
        first_node = int(match[1]) - 1
        return list(range(first_node, min(first_node + max_count, len(self._population))))

    def _match_stake(self, query: str, max_count: int) -> list[int]:
        try:
            share = float(STAKE_TYPE.parse_text(query))
        except InputError:
            return []
        if share > 1 and self._population.total_stake:  # A value above 1 is an amount.
            share /= self._population.total_stake
        if not share <= 1:
            return []
        stakes = self._population.stakes
        boundary = count_at_least(stakes, share)
        candidates = np.arange(max(0, boundary - max_count), min(len(stakes), boundary + max_count))
        distances = np.abs(np.log(stakes[candidates] / share))
        nearest_nodes = candidates[distances.argsort(kind="stable")[:max_count]]
        return [int(node) for node in nearest_nodes]
