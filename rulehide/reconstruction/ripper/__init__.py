"""Cohen's RIPPER, on distinct rows with counts."""

from rulehide.reconstruction.ripper.learner import learn_ripper

__all__ = ["learn_ripper"]
