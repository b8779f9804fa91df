"""RULEHIDE_SEEDS=2000 gives each test 2,000 problems of each kind, and `-k` selects the kinds."""

import os
from unittest.mock import patch

import pytest

from tests.problems import KINDS

every_kind = pytest.mark.parametrize("kind", KINDS)


def generating_columns(places=2):
    """Within this, the oracle generates the columns of each transaction that may lose two items or more."""
    return patch.multiple("rulehide.formulation.item_removal", WORTH_LISTING=-1, NARROW=1, GENERATED=places)


def seeds(by_default):
    return range(int(os.environ.get("RULEHIDE_SEEDS", by_default)))
