"""The questions that a search answers, and their results. models/goals.md says why each status is true."""
