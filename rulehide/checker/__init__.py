"""Checks a certificate against the table and the problem, exactly and without a solver.

models/certificates.md defines the format, and argues that an accepted file is a proof.
"""

from rulehide.checker.certificate import OtherProblem, Rejected
from rulehide.checker.meaning import require_covered
from rulehide.checker.proof import check_certificate

__all__ = ["OtherProblem", "Rejected", "check_certificate", "require_covered"]
