"""Handling of what real terminals send and can display."""
