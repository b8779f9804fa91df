"""Cohen's RIPPER, on distinct rows with counts."""
