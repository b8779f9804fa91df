"""The four LSA variants as orders of removal. They give warm starts, and prove nothing."""
