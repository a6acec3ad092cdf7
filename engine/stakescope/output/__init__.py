"""Reports, and their formatting as a table, Markdown, CSV or JSON."""
