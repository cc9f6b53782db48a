"""The estimate step of `InfoWeightedNB`: counted weights, their refinement, and the mix of the two."""
