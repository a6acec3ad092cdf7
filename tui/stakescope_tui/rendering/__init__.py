"""Charts and tables as lines of styled text."""
