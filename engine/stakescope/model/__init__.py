"""The formulas of the lottery, the population, the estimators and the Blend network (see docs/model.md)."""
