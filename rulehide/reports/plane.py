"""Where each rule's move falls in the picture of the support-confidence plane.

An itemset has no confidence, so it is drawn in a band for its length.
"""

import math
from dataclasses import dataclass
from itertools import product

from rulehide.base.thresholds import MAX_EXPONENT, Threshold
from rulehide.data.patterns import Counts
from rulehide.problem.records import RuleChange
from rulehide.problem.result import Evaluation
from rulehide.reports.changes import Section, confidence
from rulehide.reports.text import exact_percent, number
from rulehide.reports.vocabulary import vocabulary

LEFT, RIGHT, TOP, BOTTOM = 62.0, 850.0, 26.0, 440.0
MOST_PRESERVED = 1500
MOST_LABELS = 40
MOST_TICKS = 16
POWERS = MAX_EXPONENT + 5
"""Ticks are sought over more powers of ten than any threshold can have."""
LOG_SCALE_FROM = 8
"""The ratio of the largest support to the threshold, past which a linear axis would crowd the threshold."""

GOLDEN = (math.sqrt(5) - 1) / 2
"""Its multiples spread evenly over a band, however many there are."""

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float
    in_percent: bool
    logarithmic: bool = False

    def at(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        low, high = scale(self.low), scale(self.high)
        along = (scale(max(value, self.low)) - low) / (high - low)
        return round(self.start + along * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        if self.logarithmic:
            values = [value for value in _round_numbers() if self.low <= value <= self.high]
            values = values[:: len(values) // MOST_TICKS + 1]
        else:
            least = max((self.high - self.low) / 9, 0 if self.in_percent else 1)
            step = next(value for value in _round_numbers() if value >= least)
            values = [step * n for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self.at(v), f"{v * 100:g}%" if self.in_percent else number(round(v))) for v in values]


@dataclass(frozen=True)
class Move:
    kind: str
    tag: str | None
    title: str
    start: Point
    end: Point


@dataclass(frozen=True)
class Plane:
    """`support_lines` begins with the mining threshold. Moves are in drawing order, sensitive rules last."""

    x: Axis
    y: Axis
    support_lines: list[tuple[float, str]]
    confidence_line: tuple[float, str] | None
    moves: list[Move]
    labels: list[tuple[Move, Point]]
    preserved_left_out: int


def plane_of(evaluation: Evaluation, lists: list[Section]) -> Plane:
    """Support is drawn as a share when the threshold is one, so that a single line serves both tables."""
    problem = evaluation.problem
    as_share = problem.support_threshold.is_share
    before_rows, after_rows = (problem.table.rows, max(1, evaluation.rows_released)) if as_share else (1, 1)
    preserved = sorted(evaluation.preserved, key=lambda change: change.after.support)[:MOST_PRESERVED]
    drawn: list[tuple[str, str | None, RuleChange]] = [("preserved", None, change) for change in preserved]
    drawn += [
        (section.kind, entry.tag, entry.change) for section in reversed(lists) for entry in section.entries
    ]

    def ends(place: int, change: RuleChange) -> tuple[Point, Point]:
        if not change.rule.head:
            height = len(change.rule.body) + 0.8 * ((place * GOLDEN) % 1 - 0.5)
            return (change.before.support / before_rows, height), (change.after.support / after_rows, height)
        # A rule that matches no row has no confidence, and moves level.
        level = change.before.confidence or change.after.confidence or 0.0
        return _point(change.before, before_rows, level), _point(change.after, after_rows, level)

    lines = _support_lines(evaluation, after_rows)
    pairs = [ends(place, change) for place, (_, _, change) in enumerate(drawn)]
    points = [point for pair in pairs for point in pair]
    x = _support_axis([point[0] for point in points] + [at for at, _ in lines], lines[0][0], as_share)
    heights, least = [point[1] for point in points], float(problem.min_confidence)
    if has_confidence := vocabulary(problem).has_confidence:
        y = _confidence_axis([*heights, least])
    else:
        y = Axis(0.5, round(max(heights, default=1)) + 0.5, BOTTOM, TOP, in_percent=False)
    moves = [
        Move(kind, tag, _title(change), *((x.at(across), y.at(up)) for across, up in pair))
        for (kind, tag, change), pair in zip(drawn, pairs, strict=True)
    ]
    return Plane(
        x,
        y,
        [(x.at(at), text) for at, text in lines],
        (y.at(least), exact_percent(problem.min_confidence)) if has_confidence else None,
        moves,
        _labels(moves),
        len(evaluation.preserved) - len(preserved),
    )


def _point(counts: Counts, rows: int, level: float) -> Point:
    return counts.support / rows, level if counts.confidence is None else counts.confidence


def _support_lines(evaluation: Evaluation, rows: int) -> list[tuple[float, str]]:
    problem = evaluation.problem
    threshold, lower = problem.support_threshold, problem.hiding_thresholds[0]
    lines = [(float(threshold.amount), f"min_support {_amount(threshold)}")]
    if lower != threshold:
        same_unit = lower.is_share == threshold.is_share
        at = float(lower.amount) if same_unit else lower.at(evaluation.rows_released) / rows
        lines.append((at, f"hide_below {_amount(lower)}"))
    return lines


def _amount(threshold: Threshold) -> str:
    return exact_percent(threshold.amount) if threshold.is_share else number(threshold.amount)


def _support_axis(values: list[float], threshold: float, as_share: bool) -> Axis:
    low, high = min(values), max(values)
    if low > 0 and high > LOG_SCALE_FROM * threshold:
        return Axis(low / 1.3, high * 1.1, LEFT, RIGHT, as_share, logarithmic=True)
    margin = max(high - low, high / 10) / 10
    return Axis(max(0.0, low - margin), high + margin / 2, LEFT, RIGHT, as_share)


def _confidence_axis(values: list[float]) -> Axis:
    low = min(values)
    return Axis(max(0.0, low - max(0.02, (1 - low) / 8)), 1.0, BOTTOM, TOP, in_percent=True)


def _round_numbers() -> list[float]:
    return [digit * 10.0**power for power, digit in product(range(-POWERS, POWERS), (1, 2, 5))]


def _title(change: RuleChange) -> str:
    before, after = change.before, change.after
    support = f"support {before.support:,} → {after.support:,}"
    strength = f", confidence {confidence(before)} → {confidence(after)}" if change.rule.head else ""
    return f"{change.text}: {support}{strength}"


def _labels(moves: list[Move]) -> list[tuple[Move, Point]]:
    """Tags beside their marks; in a crowd, only the sensitive rules'. One with no free place is left out."""
    tagged = [move for move in reversed(moves) if move.tag]
    marks = [end for move in tagged for end in (move.start, move.end)]
    placed: list[tuple[Move, Point]] = []
    if len(tagged) > MOST_LABELS:
        tagged, marks = [move for move in tagged if move.kind in ("hidden", "disclosed")][:MOST_LABELS], []
    for move in tagged:
        for right, down in ((-19, 0), (0, 16), (19, 0), (-18, 15), (18, 15), (0, -16), (-18, -15), (18, -15)):
            spot = (round(move.end[0] + right, 1), round(move.end[1] + down, 1))
            inside = spot[0] > LEFT + 10 and TOP - 1 < spot[1] < BOTTOM - 6
            if inside and _clear(spot, marks, 15, 11) and _clear(spot, [at for _, at in placed], 26, 13):
                placed.append((move, spot))
                break
    return placed


def _clear(spot: Point, others: list[Point], width: float, height: float) -> bool:
    return all(abs(spot[0] - x) >= width or abs(spot[1] - y) >= height for x, y in others)
