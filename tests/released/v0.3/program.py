"""A user's program, written against release 0.3.0. It must run unchanged on every later release.

It uses what that release added to the Python API. Run it in an empty folder.
"""

import warnings
from pathlib import Path

import pandas as pd

import rulehide

HERE = Path(__file__).parent

baskets = [["beer", "nappies", "milk"], ["beer", "nappies"], ["beer", "milk"], ["nappies", "milk"]]
problem = rulehide.Problem(baskets, min_support=2, sensitive=[{"beer", "nappies"}], remove="items")
result = rulehide.solve(problem, certificate="proof.cert")
assert (result.status, result.cost, len(result.removed_items)) == ("optimal", 0, 1)
assert sum({"beer", "nappies"} <= set(basket) for basket in result.released) == 1
assert rulehide.verify(problem, result, certificate="proof.cert").optimality == "certified"
assert rulehide.evaluate(problem, removed_items={2: ["beer"]}).valid
assert rulehide.solve(problem.replace(remove="rows")).removed_index == [1]

till = pd.read_csv(HERE / "shop.csv")
roles = {"layout": "pairs", "id_columns": "receipt", "item_column": "product"}
problem = rulehide.Problem(till, **roles, min_support="3%", sensitive="{beer, nappies}", remove="items")
result = rulehide.solve(problem)
assert result.released.equals(till.drop(result.removed_index)) and len(result.removed_index) == 13
assert [change.unavoidable for change in result.lost] == [True]
with warnings.catch_warnings(action="ignore"):
    result.write_release("till.csv")
assert rulehide.evaluate(problem, released=pd.read_csv("till.csv")).valid

rules = rulehide.mine(till, **roles, min_support="3%", min_confidence=0.5, predicts="beer")
assert "{nappies} => {beer}" in [rule.text for rule in rules]
print("All of it ran.")
