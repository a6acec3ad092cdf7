"""The studies. Each is a package that exports an `IMPLEMENTATION`, and has one entry in the registry."""
