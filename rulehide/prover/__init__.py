"""Writes certificates. Nothing here has to be trusted: every file passes the checker before it appears."""

from rulehide.prover.certify import write_certificate

__all__ = ["write_certificate"]
