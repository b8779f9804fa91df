"""What several runs together show about one problem's optimum, and how far each run is from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from rulehide.experiments.ledger import Row

ANSWERED = ("optimal", "feasible")


@dataclass(frozen=True)
class Best:
    """The best verified answer, and the strongest bounds claimed for it."""

    cost: float | None
    removed: int | None
    bound: float
    removed_bound: int

    @classmethod
    def among(cls, rows: Iterable[Row]) -> "Best":
        trusted = [row for row in rows if row["status"] in (*ANSWERED, "unknown")]
        answers = [row for row in trusted if row["status"] in ANSWERED]
        cost, removed = min(((row["cost"], row["removed"]) for row in answers), default=(None, None))
        bound = max((row["bound"] or 0 for row in trusted), default=0)
        removed_bound = max((row["removed_bound"] or 0 for row in answers if row["cost"] == cost), default=0)
        return cls(cost, removed, bound, removed_bound)

    def gap(self, row: Row) -> tuple[float | None, float | None]:
        """The least and the most by which the row's cost can exceed the optimum."""
        if row["status"] not in ANSWERED or self.cost is None or self.bound > self.cost:
            return None, None
        return _difference(row["cost"], self.cost), _difference(row["cost"], self.bound)

    def refutes(self, row: Row) -> str | None:
        """Why the row's claim cannot be true, given the best answer."""
        if self.cost is None or row["status"] not in (*ANSWERED, "unknown", "infeasible"):
            return None
        if row["status"] == "infeasible":
            return f"claims that no answer exists, but one of cost {self.cost} is verified"
        if (row["bound"] or 0) > self.cost:
            return f"claims a bound of {row['bound']}, but an answer of cost {self.cost} is verified"
        if row["cost"] == self.cost and (row["removed_bound"] or 0) > (self.removed or 0):
            return f"claims that {row['removed_bound']} rows must go, but {self.removed} are verified to do"
        return None


def _difference(high: float, low: float) -> float:
    """Costs are decimals, so 0.3 - 0.1 must be 0.2."""
    exact = Decimal(str(high)) - Decimal(str(low))
    return int(exact) if exact == int(exact) else float(exact)
