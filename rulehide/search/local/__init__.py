"""The local search, which finds answers and proves nothing. models/local-search.md describes it.

method.py chooses where each episode starts, moves.py runs the episode, and pool.py holds the patterns that
kernels.py counts.
"""
