"""Parameters, their value types and limits, shared option groups, parameter grids and scenario files."""
