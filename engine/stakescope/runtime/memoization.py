"""Memoization of the work that the runs of one sweep have in common."""

import operator
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

_MAX_LARGE_RESULTS = 32  # Each result can be a population of a million nodes.


class MemoCache:
    """The storage that `call_memoized` and `memoize_by_key` use while it is active."""

    def __init__(self) -> None:
        self.cached_call = lru_cache(_MAX_LARGE_RESULTS)(operator.call)
        self.results_by_key: dict[Hashable, Any] = {}

    @contextmanager
    def activate_cache(self) -> Iterator[None]:
        """Make this the active cache in the current context."""
        with _active_cache.set(self):
            yield


_active_cache: ContextVar[MemoCache | None] = ContextVar("active_cache", default=None)


def call_memoized[T](function: Callable[..., T], *arguments: Hashable) -> T:
    """Return `function(*arguments)`, reusing a recent result from the active cache if there is one.

    Use this for large results: the least recently used ones are evicted.
    """
    cache = _active_cache.get()
    if cache is None:
        return function(*arguments)
    result: T = cache.cached_call(function, *arguments)
    return result


def memoize_by_key[T](key: Hashable, compute: Callable[[], T]) -> T:
    """Return `compute()`, or the result that the active cache holds for `key`.

    Use this for small results that `key` fully determines: they are never evicted.
    """
    cache = _active_cache.get()
    if cache is None:
        return compute()
    if key not in cache.results_by_key:
        cache.results_by_key[key] = compute()
    result: T = cache.results_by_key[key]
    return result
