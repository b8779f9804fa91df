"""How the searches share out time and effort: every such setting, with its reason.

No setting here can change an optimum or make a bound false. They decide how soon either is reached, and
which of several equal answers comes back. Most were found by trial, so their notes say what they trade off.

*Work* is a count of the operations done, in units of a nanosecond or two. Unlike the clock it is the same in
every run, so whatever must repeat is measured in work. A *share* is a fraction of the time that is left,
unless its note says otherwise.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

Range = tuple[float, float]
"""The least and the most of a value that is drawn at random, or that adapts."""


class Effort(NamedTuple):
    """The limits on one question to the oracle, and how the oracle goes about it."""

    conflicts: int
    work: int
    whole_rows: bool = False
    """Whether to branch on counts until the point is whole."""
    choices_at_once: int = 1
    """How many broken clauses to branch on before solving the linear program again. More save pivots."""

    def times(self, factor: int) -> Effort:
        return self._replace(conflicts=self.conflicts * factor, work=self.work * factor)


@dataclass(slots=True)
class Parameters:
    """The searches read `PARAMETERS` as they run, so an experiment may set a field of it beforehand."""

    # Work that the kernels do not count. Each figure estimates how long a step takes.

    work_per_second: int = 5 * 10**8
    """The unit of `--work-limit`, chosen so that a limit reads roughly as seconds."""
    work_per_oracle_call: int = 30_000
    """The Python around one call of the oracle's kernels."""
    work_per_literal: int = 2_000
    """Handing one literal of a new clause to the oracle."""
    work_per_mined_pattern: int = 5_000
    """Looking at one pattern of a release that was mined."""
    work_per_cp_sat_node: int = 10**6
    """One node of CP-SAT's search for whole rows."""
    work_per_hitting_program: int = 2 * 10**5
    work_per_hitting_row: int = 20
    pivots_per_start: int = 20
    """One call of HiGHS; each row and column in each of its pivots; and its start, as so many pivots."""
    work_per_trial_pattern: int = 10**5
    """Setting up one pattern for a trial of `--hide-most`."""

    # The core search's questions (models/cores.md).

    in_fractions: Effort = Effort(conflicts=100, work=10**9, choices_at_once=8)
    """For step 2 in fractions of rows. A hard question is soon given up, since another may be easier."""
    in_whole_rows: Effort = Effort(conflicts=100, work=3 * 10**7, whole_rows=True, choices_at_once=8)
    """For step 2 in whole rows. Branching on counts gains little for its time (models/bounds.md)."""
    shrinking: Effort = Effort(conflicts=3, work=5 * 10**7)
    """For step 3, which asks many times for each core. A question that fails only leaves a term in."""
    most_effort_scale: int = 2**20
    """The efforts of step 2 double after each round that finds no core, up to this many times their own."""
    most_pricings: int = 200
    """For one question. Past this, a kind needs more generated columns than it holds, so CP-SAT is asked."""
    cp_sat_nodes: int = 150
    """For CP-SAT's first call where floating point fails. Later calls get more, since they are rare."""
    cost_spread: float = 1.0
    """Rows differ at random by up to this much in the linear program's objective, against degeneracy."""
    many_cores: int = 100
    extra_cores: int = 5
    """Where so many cores are needed, step 4 finds this many more after the terms paid cost too much."""
    many_singles: int = 8
    singles_work: int = 10**9
    """With so many cores of one term, each round asks about other terms alone, for up to so much work."""
    many_pairs: int = 40
    """With so many cores of two terms, asking about every pair is quicker than finding them by rounds."""
    points_remembered: int = 2_000
    """Each point may save step 3 some questions, but all are read for every core."""
    most_logged_literals: int = 4 * 10**7
    """Past this the oracle's log is dropped, which bounds the memory but forfeits the certificate."""
    work_between_checks: int = 2 * 10**7
    """The oracle's kernel returns this often, so that a deadline is noticed and turns can be taken."""
    slowness_of_python: int = 300
    """A kernel that is not yet compiled is about this much slower, so it returns after less work."""

    # The core search's tree of hitting sets.

    cores_per_round: int = 10
    cores_per_cut: int = 5
    """The most cores from a hitting set, and from fractions. Later ones are ever less to the point."""
    cut_levels: tuple[float, ...] = 0, 0.1, 0.2, 0.34, 0.51, 0.99
    """A cut is sought among the terms whose share is at most each of these in turn."""
    gain_to_cut_again: float = 0.01
    branching_per_cutting: float = 1.0
    """Unless cuts raise the leaf by that share, branching then gets this many times their work."""
    branching_without_entailments: float = 10.0
    """The same where no term entails another. The shares' bound is then weak, and cuts add little."""
    branches_tried: int = 4
    """At each node, so many terms that have no pseudocosts are tried both ways."""
    idle_solutions: int = 10
    """A row that has had no dual in so many solutions may leave HiGHS, since each row slows a pivot."""
    most_multipliers: int = 10**7
    """Past this the nodes' duals are not kept, which bounds the memory but caps the certified bound."""

    # The core search's improver, and its helpers on other threads.

    improving: Effort = Effort(conflicts=20, work=3 * 10**8, choices_at_once=8)
    """For each term that the improver tries to spare. There are many, so a hard one is soon given up."""
    undecided_to_give_up: int = 2
    """After so many such questions in a row, the rest would most likely be as hard."""
    improving_in_whole_rows: Effort = Effort(1_000, 3 * 10**8, whole_rows=True, choices_at_once=8)
    """For its last question, since rounding a point loses the patterns that are just at the threshold."""
    improving_work: int = 3 * 10**9
    least_improving_work: int = 5 * 10**7
    """The limit on one try, and the least that it counts as, since it also mines the best answer."""
    most_patience: int = 6
    """While tries gain nothing, they get as little as one part in so many of the work."""
    seconds_before_helpers: float = 1.0
    """Most problems are solved sooner, and making another oracle would only hold up the first."""
    local_turn: int = 10**9
    helper_turn: int = 4 * 10**9
    """The turns on a thread whose local search has stalled while the core search is near to a proof."""
    stall_ratio: float = 1.5
    """It has stalled once its work is this many times what it was when the best cost last fell."""
    near_ratio: float = 1.2
    near_margin: int = 2
    """A proof is near while the best cost is at most this ratio times the bound, plus this margin."""
    most_core_searches: int = 4
    """Each has its own copy of the bit matrices, and needs the interpreter's lock between questions."""

    # The core search's probes: searches for cores under a smaller budget, whose points round better.

    easy_work: int = 3 * 10**8
    """A problem gets this much under its own budget before the first probe, since an easy one needs none."""
    first_probe_budget: float = 0.2
    """As a share of the data. A search that may remove nearly everything wanders far from the table."""
    probe_above_quota: float = 1.3
    """The first probe's budget must be this many times what hiding alone removes, or it leaves no choice."""
    probe_below_budget: float = 0.8
    """A probe's budget must be under this share of the real one, or the probe would repeat the search."""
    probe_growth: Range = 1.05, 1.5
    """A later probe may remove this many times the best answer's rows, so that its points are near that."""
    probe_work: int = 3 * 10**9
    """A probe cannot raise the bound by cores that need its budget, so its work is limited."""

    # The turns that the core search gives to a local search on its own thread.

    work_before_turns: int = 10**8
    """On one thread, the local search matches the core search's work beyond this. Easy problems end first."""
    fruitless_work: int = 10**9
    """Rounds that find no core earn the local search more turns, once they have earned this much."""
    wide_gap_ratio: int = 2
    wide_gap_margin: int = 3
    """The gap is wide while the best cost exceeds this ratio times the bound, plus this margin."""
    turn_in_wide_gap: float = 2.0
    turn_in_narrow_gap: float = 0.5
    """What such a round earns, over its own work. While the gap is wide, a better answer is worth more."""

    # The local search (models/local-search.md). No one setting suits all tables, so episodes draw their own.

    seconds_before_local_search: float = 0.1
    """On a thread of its own. Most problems are solved sooner, and it would only get in the way."""
    most_local_searches: int = 3
    """Each has a pool of its own in memory, and needs the interpreter's lock between calls of a kernel."""
    first_episode: int = 2 * 10**7
    longest_episode: int = 10**9
    episode_growth: float = 0.06
    """An episode grows by this share of all the work before it. Short ones answer soon, long ones better."""
    descent_per_row: int = 70_000
    """A descent's work, for each distinct row and each pattern of the pool, since a step visits them all."""
    first_descent_length: float = 0.35
    descent_length: Range = 0.6, 1.6
    """A descent's work over that usual amount. The first is short, since it mostly meets new ghosts."""
    descents_from_best: float = 0.3
    """The share of later descents that refine the best answer. The others look for a new basin."""
    first_descent: int = 2 * 10**8
    longest_descent: int = 2 * 10**9
    """The limit on a descent quadruples from the first to this, since a short run needs an answer soon."""
    temperature: Range = 3.0, 12.0
    least_threshold: int = 17
    """The temperature is divided by the support threshold's count, or by this if that is less."""
    urgency_gain: Range = 0.03, 0.35
    urgency_decay: Range = 0.004, 0.045
    """How fast a nearly mended rule gains weight in the score, and how fast that fades."""
    urgency_rows: tuple[int, int] = 1_200, 12_000
    """The gain grows with the distinct rows between these, since many rows give many ways to mend a rule."""
    first_width: Range = 0.35, 1.5
    width_from_best: Range = 0.18, 0.5
    """Of a descent's first sigmoids. Those from the best answer are narrower, so as to stay near it."""
    budget_growth: Range = 0.6, 1.5
    """Scales the budget that a warm start or a descent takes, so that removals of many sizes are tried."""
    quick_growth: Range = 1.2, 1.8
    """The same after a descent has gained by removing more, since on large data a run has few descents."""
    gain_to_anneal: float = 0.7
    """A better answer is annealed next. Before the first descent, its cost must fall to this share."""
    elite_size: int = 6
    """The good answers kept as starts. More give variety, and each gets less work."""
    pool_size: int = 6_000
    """The pool forgets its ghosts past this many and three times D's patterns, since each slows a move."""
    stall_work_per_pair: int = 10**5
    most_stall_work: int = 3 * 10**10
    """Alone, the search gives up after so much work for each pair of distinct rows with no better answer."""
    slices_per_annealing: int = 30
    """The temperature falls, and the deadline is checked, only between slices."""
    least_slice: int = 10**6
    longest_slice: int = 5 * 10**7
    """A shorter slice spends too much in Python, and a longer one holds up a stop."""
    mining_gap: Range = 3.0, 15.0
    """The work between two minings, over the work of one. It widens while they meet no new ghost."""
    restoring_tries: int = 2
    """Restoring rows can bring in unknown ghosts and is then repeated, but each try mines the release."""
    near_the_bound: int = 10
    """In typical weights. The ghosts of an answer this near the bound are worth giving to the core search."""
    first_trial_work: int = 3 * 10**7
    """For each choice of patterns to hide under `--hide-most`. It grows by half after each pass over them."""

    # The warm starts.

    share_for_more_starts: float = 0.08
    """Past this one answer is enough, since the search improves faster than another start would."""
    seconds_for_more_starts: float = 2.0
    most_share_for_more_starts: float = 0.5
    """A short run gives them these seconds, up to this share, since its search might not catch them up."""
    many_sensitive: int = 100
    """With more patterns to hide, the good starts take seconds, so the quickest gives a first answer."""
    most_cells_unasked: float = 1.5e9
    """What a baseline may read as one of the `best` starts. So many cells take a second or two."""
    share_for_choosing: float = 0.25
    """For a warm start that must choose which patterns to hide, and so runs many times."""

    # The integer programs, which take turns with the core search.

    first_turn_work: int = 2 * 10**9
    first_turn_nodes: int = 2_000
    """The core search's turn and the solver's. Both double each time that the solver needs more."""
    share_for_cores: float = 0.5
    """However slow its steps, the core search leaves the rest of the time to the solver that was named."""
    hide_most_turn_work: int = 10**9
    hide_most_turn_nodes: int = 500
    """The same two turns under `auto` with `--hide-most`. They double likewise."""
    start_work_per_row: int = 10**5
    most_start_work: int = 5 * 10**8
    """Without cores the local search gets no turns, so it improves the solver's start once, for so long."""
    nodes_to_stay_near: int = 200
    """For the fewest rows that make the solver's choices (R6). Any small removal will do, so few suffice."""
    nodes_to_shrink: int = 10
    """For each question that shrinks a conflict of CP-SAT's. One that fails only leaves an inequality in."""
    seconds_to_collect: float = 0.3
    """A solver is stopped this much early, so that its last answer can still be mined."""

    # The random walks to a typical answer (models/goals.md). Longer ones come nearer to a uniform draw.

    most_sweeps: int = 400
    fewest_sweeps: int = 10
    usual_steps: int = 2_000_000
    """A sweep offers each removed row one swap. A walk has as many sweeps as make these steps."""
    full_walks: int = 8
    """A walk that ends at a dearer answer is repeated, within the inequalities that it broke."""
    shorter_walks: int = 6
    """Where ever new ghosts are met, each further walk is a quarter as long, and so strays less."""
    pilot_shortening: int = 8
    """A long walk is first tried so many times shorter, which finds most of the inequalities it needs."""
    clauses_per_walk: int = 500
    """The most broken clauses to hold after one walk, since each slows every later step."""
    steps_uncompiled: int = 20_000
    """Until the kernel is compiled a walk runs as Python, and a longer one would keep the user waiting."""
    steps_between_checks: int = 2**17
    """The kernel returns this often, so that a deadline is noticed."""

    # Verifying, and the grace after the time limit. Each grace makes a run later, and saves some result.

    search_per_verifying: int = 15
    """During a search, verifying waits this many times as long as it last took, so as to take little."""
    verifications_to_spare: int = 3
    """With time left for only so many, the best answer is verified without that wait."""
    seconds_to_start: float = 1.5
    seconds_to_hurry: float = 3.0
    """Verifying would delay the search, so a warm start waits this long, unless only that much is left."""
    most_share_to_verify: float = 0.2
    """A search ends early enough to verify its results, but never by more than this."""
    seconds_to_draw: float = 1.0
    verifications_to_draw: int = 10
    """What is set aside for a typical answer, which takes some walks, each of which is mined."""
    seconds_to_verify_late: float = 1.0
    """The grace for the best answer, which cannot be reported unless it is verified."""
    seconds_to_verify_extras: float = 0.25
    """The grace for the other answers that a report lists."""
    seconds_to_tidy_late: float = 0.4
    """The grace for putting back rows that a search which was cut short removed in vain."""
    seconds_to_draw_late: float = 0.6
    """The grace for drawing a typical answer."""
    seconds_to_check_late: float = 1.0
    """The grace for a certificate, which is not kept unless it is checked."""

    # Threads.

    seconds_between_ticks: float = 0.1
    """The calling thread wakes at least this often, to report progress and to notice that a goal is met."""
    seconds_between_switches: float = 0.0005
    """A kernel that returns must win the interpreter's lock back, which by default takes 5 ms."""
    seconds_to_wind_up: float = 0.7
    """A thread that takes longer to stop is left behind, so that it cannot hold up the result."""
    seconds_before_insisting: float = 3.0
    """A second Ctrl-C gives up on ending tidily only this long after the first, when the graces are over."""

    # The goals.

    share_per_budget: float = 0.4
    """For a first answer under a default budget. The rest is left for the larger budgets."""
    share_before_cross_check: float = 0.6
    """For the search itself. The rest is left for a second solver to prove the bound again."""
    share_before_certifying: float = 0.5
    """For a solver that keeps no log. The rest is left for a core search to prove the bound again."""
    least_share_to_certify: float = 0.05
    most_seconds_to_conclude: float = 10.0
    """Set aside to prove what the cores cost: that share of the whole time, up to these seconds."""
    seconds_per_logged_literal: float = 3e-6
    seconds_per_multiplier: float = 3e-6
    seconds_per_priced_core: float = 5e-3
    """Set aside as well, to write and check the log and the tree. It is about how long that takes."""
    most_share_to_certify: float = 0.3
    """Caps these together, so that most of the time still goes to raising the bound."""
    share_to_conclude: float = 0.5
    """For proving what the cores cost. The rest is left to write and check the file."""
    share_for_smaller_releases: float = 0.15
    most_seconds_for_smaller_releases: float = 10.0
    """Releases that remove less are only a suggestion beside a large answer, so they get little time."""
    smaller_budgets: tuple[float, ...] = 1 / 4, 1 / 8, 1 / 16
    """For those releases, as shares of the data. They halve, so that a few cover a wide range."""
    share_per_point: float = 0.7
    share_per_open_point: float = 0.3
    """For a point of the frontier. Once one has run out of time, the rest is spread over smaller budgets."""
    points_to_verify: int = 20
    """A frontier leaves time to verify this many points, since it reports none that is not verified."""
    share_to_explain: float = 0.25
    least_seconds_to_explain: float = 5.0
    """For a conflict and its remedies. Infeasibility is proved by then, so they get only a part."""
    share_for_conflict: float = 0.4
    """Of that, for shrinking the conflict before its remedies are sought."""
    share_per_decision: float = 0.2
    """For one question about a conflict, so that a hard one does not keep the others from being asked."""
    share_for_any_drift: float = 0.5
    """For the question whether any drift would do. It gets more, since without it there is no remedy."""


PARAMETERS = Parameters()
