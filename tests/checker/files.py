"""Makes, opens and forges certificate files."""

import json
import lzma
import os

from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.checker import Rejected, check_certificate
from rulehide.goals.certifying import Certifier
from rulehide.search.cores.proof_log import packed
from rulehide.search.options import Options
from rulehide.search.session import Session
from tests.brute import brute_force
from tests.problems import KINDS

PROBLEMS = int(os.environ.get("RULEHIDE_CERTIFICATE_PROBLEMS", 10))
"""Of each kind."""
REFUSED = object()


def optimum(problem):
    """None when there is no sanitization."""
    best = brute_force(problem)
    return best and best[0]


def small_problem(kind, seed):
    return KINDS[kind](seed, rows=6 + seed % 4 if kind in ("plain", "mixed") else None)


def certified(problem, path, deadline=None):
    """What `solve` does for a certificate, without the rest, such as explaining why there is no answer."""
    session = Session(problem, Options(), deadline or Deadline(), None)
    session.start()
    return Certifier(session, path).run()


def load(path):
    return json.loads(lzma.decompress(path.read_bytes()))


def save(document, path):
    path.write_bytes(packed(json.dumps(document).encode()))
    return path


def verdict(problem, document, path):
    try:
        return check_certificate(problem, save(document, path)).bound
    except (Rejected, InputError):
        return REFUSED


def is_true(bound, least_cost):
    return least_cost is None or (bound is not None and bound <= least_cost)
