"""File formats, each read into tables of text."""
