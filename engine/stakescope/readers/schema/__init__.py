"""Inference of what a table's columns and rows mean."""
