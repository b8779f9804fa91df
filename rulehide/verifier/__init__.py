"""Scores a released table by mining it again. It shares no counting with the miner or the formulation."""

from rulehide.verifier.scoring import Verifier

__all__ = ["Verifier"]
