"""The hot loops. They check no bounds and allocate nothing: callers pass checked input and the arrays to fill."""
