"""Lessons: their file format, validation, templates, player and editor, and the built-in lesson files."""
