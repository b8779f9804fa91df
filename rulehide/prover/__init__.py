"""Writes certificates. Nothing here has to be trusted: every file passes the checker before it appears."""

from rulehide.prover.certify import write_certificate
from rulehide.prover.solving import search_by_cores

__all__ = ["search_by_cores", "write_certificate"]
