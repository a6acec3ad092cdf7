"""Kernel compilation and caching, the thread pool, progress reporting and memoization."""
