"""Searches that try every removal of some kind. They use neither a solver nor the clauses."""
