"""Readers that turn users' files into stakes, win counts, graphs and samples."""
