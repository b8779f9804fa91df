"""The checks that say whether a release is fit to send. docs/promises.md defines them."""

from decimal import Decimal
from fractions import Fraction
from weakref import WeakKeyDictionary

from rulehide.data.data import Data
from rulehide.data.patterns import Pattern
from rulehide.notation.items import USE_COLNAMES, is_position
from rulehide.problem.crowds import Shape, shape_of
from rulehide.problem.records import Check, Excess, GroupChange, RuleChange
from rulehide.problem.result import Evaluation
from rulehide.release.contents import Release, Trace
from rulehide.release.hints import unparsed_item
from rulehide.reports.damage import drift_text, edited_rows, points, rate_move
from rulehide.reports.recipient import lift_fault, proxy_text
from rulehide.reports.text import counted, lift_text, percent
from rulehide.reports.vocabulary import vocabulary

LARGE_REMOVAL = Fraction(1, 4)
LEAST_CROWD = 10
STEEP_FALL = Fraction(3, 2)
MOST_TRACES = MOST_ITEMS = 5
MOST_DIGITS = 6
"""Of a support that came with a pattern. pandas prints so many."""

_known: WeakKeyDictionary[Evaluation, list[Check]] = WeakKeyDictionary()
"""The advice, the solution and the report all ask, and `file` reads every column."""


def checks_of(evaluation: Evaluation) -> list[Check]:
    if evaluation not in _known:
        _known[evaluation] = [
            check(evaluation) for check in (_hidden, _file, _size, _groups, _association, _crowd)
        ]
    return _known[evaluation]


def removes_much(evaluation: Evaluation) -> bool:
    return len(evaluation.removal) > LARGE_REMOVAL * evaluation.problem.size


def traces_of(evaluation: Evaluation, release: Release) -> list[Trace]:
    return release.traces if evaluation.file is None else release.traces_in(evaluation.file)


def _hidden(evaluation: Evaluation) -> Check:
    problem, words = evaluation.problem, vocabulary(evaluation.problem)
    if shown := evaluation.disclosed:
        return Check("hidden", False, f"Not hidden: {shown[0].text}{_and_more(len(shown))}.")
    table, least = problem.table, problem.support_threshold.at(problem.table.rows)
    stated = {rule: getattr(rule, "stated_share", None) for rule in problem.named}

    def was_interesting(change: RuleChange) -> bool:
        support, opponents = change.before
        return support >= least and support >= problem.min_confidence * (support + opponents)

    def is_misstated(change: RuleChange) -> bool:
        if not may_be_positions(change.rule, table) or (share := stated.get(change.rule)) is None:
            return False
        digits = min(MOST_DIGITS, -int(Decimal(str(share)).as_tuple().exponent))
        return bool(abs(change.before.support / table.rows - share) > 0.51 * 10**-digits)

    doubts = []
    if (item := unparsed_item(table)) is not None:
        doubts.append(f"The item {item[:60]!r} looks like a piece of the file's syntax.")
    own = [one for one in evaluation.hidden if one.rule in stated]
    if doubtful := [one for one in own if not was_interesting(one)]:
        support, opponents = doubtful[0].before
        confidence = (
            f" and a confidence of {percent(support, support + opponents)}" if words.has_confidence else ""
        )
        doubts.append(
            f"Under the thresholds from the start, and so perhaps misread: {doubtful[0].text}, with a "
            f"support of {support:,}{confidence}{_and_more(len(doubtful))}."
        )
    elif doubtful := list(filter(is_misstated, own)):
        share = percent(doubtful[0].before.support, table.rows)
        doubts.append(f"{doubtful[0].text} has a support of {share} here, and came with another.")
    if not doubts:
        return Check("hidden", True, f"Every sensitive {words.pattern} is hidden.")
    if any(may_be_positions(one.rule, table) for one in doubtful):
        doubts.append(USE_COLNAMES)
    return Check("hidden", False, " ".join([*doubts, _what_was_read(table, words.row)]))


def may_be_positions(rule: Pattern, table: Data) -> bool:
    items = (*rule.body, *rule.head)
    return not table.is_table and all(is_position(str(item), table.used_items) for item in items)


def _what_was_read(table: Data, row: str) -> str:
    first = [table.item_text(item)[:40] for item in table.holdings.at(table.distinct_of_row[0]).tolist()]
    items = ", ".join(map(repr, first[:MOST_ITEMS])) + ", ..." * (len(first) > MOST_ITEMS)
    return f"The data was read as {counted(table.rows, row)}, of which the first holds {items or 'nothing'}."


def _file(evaluation: Evaluation) -> Check:
    release = Release.of(evaluation)
    traces = traces_of(evaluation, release)
    sentences = [trace.text for trace in traces[:MOST_TRACES]] or ["No known trace of what was removed."]
    if len(traces) > MOST_TRACES:
        sentences.append(f"There are {len(traces) - MOST_TRACES:,} more traces.")
    changes = release.changes if evaluation.file is None else []
    return Check("file", not traces, " ".join([*sentences, *changes]))


def _size(evaluation: Evaluation) -> Check:
    problem, removed, words = evaluation.problem, len(evaluation.removal), vocabulary(evaluation.problem)
    text = (
        f"Removed: {removed:,} of {counted(problem.size, words.removed)} ({percent(removed, problem.size)})"
    )
    if problem.remove == "items":
        text += f", from {edited_rows(evaluation):,} of {counted(problem.table.rows, words.row)}"
    if removes_much(evaluation):
        return Check("size", False, f"{text}, which is more than a quarter.")
    return Check("size", True, f"{text}.")


def _groups(evaluation: Evaluation) -> Check:
    drift, (worst, excesses) = evaluation.drift, evaluation.group_moves
    sentences = [f"Largest drift: none, as every {vocabulary(evaluation.problem).value} keeps its share."]
    if drift.size:
        sentences = [f"Largest drift: {points(drift.size)} points ({drift_text(drift, evaluation)})."]
    if excesses:
        sentences.insert(0, _beyond_hiding(excesses[0], evaluation))
    if worst and worst.rate_after != worst.rate_before and not (excesses and excesses[0].group == worst):
        sentences.append(f"Worst group: {_group_text(worst, evaluation)}.")
    return Check("groups", not excesses, " ".join(sentences))


def _beyond_hiding(excess: Excess, evaluation: Evaluation) -> str:
    what = "A group is emptied" if excess.kind == "emptied" else f"A {excess.kind} moves too far"
    return f"{what}, beyond what hiding demands: {_group_text(excess.group, evaluation)}."


def _group_text(group: GroupChange, evaluation: Evaluation) -> str:
    row = vocabulary(evaluation.problem).row
    if not group.rows_after:
        return f"{group.text} loses all its {counted(group.rows_before, row)}"
    wholes = (group.rows_before, group.rows_after)
    if group.rate_of is None:
        wholes = (evaluation.problem.table.rows, evaluation.rows_released)
    move = rate_move(group.rate_before, wholes[0], group.rate_after or 0, wholes[1])
    measure = "share" if group.rate_of is None else f"rate of {group.rate_of}"
    return f"{group.text} ({group.rows_before:,} → {counted(group.rows_after, row)}; {measure} {move})"


def _association(evaluation: Evaluation) -> Check:
    pattern, hidden = vocabulary(evaluation.problem).pattern, {change.rule for change in evaluation.hidden}
    sentences = []
    for fault, verb in (("kept", "survives for the most part"), ("reversed", "is reversed")):
        if changes := [change for change in evaluation.hidden if lift_fault(change) == fault]:
            first = max(changes, key=lambda change: abs((change.lift_after or 0) - 1))
            move = f"{lift_text(first.lift_before)} → {lift_text(first.lift_after)}"
            others = f", as in {counted(len(changes) - 1, f'other {pattern}')}" if changes[1:] else ""
            sentences.append(f"The lift of {first.text} {verb} ({move}){others}.")
    if proxies := [proxy for proxy in evaluation.proxies if proxy.of in hidden]:
        sentences.append(f"A proxy can still be mined: {proxy_text(proxies[0])}{_and_more(len(proxies))}.")
    passing = f"No hidden {pattern} keeps most of its lift, has it reversed, or has a proxy."
    return Check("association", not sentences, " ".join(sentences) or passing)


def _crowd(evaluation: Evaluation) -> Check:
    problem, words = evaluation.problem, vocabulary(evaluation.problem)
    threshold = problem.support_threshold.at(evaluation.rows_released)
    rare = [change for change in evaluation.hidden if change.after.support < threshold]
    # Of each shape, the pattern that is nearest the threshold has the fewest peers that are as near.
    nearest: dict[Shape, RuleChange] = {}
    for change in sorted(rare, key=lambda change: change.after.support):
        crowd = problem.crowds.get(shape_of(change.rule))
        if crowd and not crowd.is_full:
            text = f"Too few peers: the {words.data} has {len(crowd.supports):,} for {change.text}"
            return Check("crowd", False, f"{text}, and hide_among asks for {crowd.wanted:,}.")
        if not crowd or change.after.support >= (change.threshold or 0):
            nearest[shape_of(change.rule)] = change
    for shape in sorted(nearest):
        change = nearest[shape]
        peers = evaluation.count_peers(shape, max(1, change.after.support), LEAST_CROWD)
        if peers is None:
            return Check("crowd", False, f"{change.text} may stand out: its peers are too hard to count.")
        if peers < LEAST_CROWD:
            text = f"{change.text} stands out, {counted(threshold - change.after.support, words.row)} under"
            others = (
                f"only {counted(peers, f'other {words.pattern}')}" if peers else f"no other {words.pattern}"
            )
            return Check("crowd", False, f"{text} the threshold, with {others} of its shape as near.")
    text = f"No hidden {words.pattern} stands out just under the support threshold."
    rows, released = problem.table.rows, evaluation.rows_released
    if fallen := [
        change
        for change in rare
        if change.lift_before and change.before.support * released >= STEEP_FALL * change.after.support * rows
    ]:
        text += " A low lift may still betray what lost a third of its share or more: "
        text += f"{fallen[0].text}{_and_more(len(fallen))}."
    if weak := len(evaluation.hidden) - len(rare):
        text += f" This does not cover the {counted(weak, words.pattern)} hidden by confidence alone."
    return Check("crowd", True, text)


def _and_more(count: int) -> str:
    return f", and {count - 1:,} more" if count > 1 else ""
