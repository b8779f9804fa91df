"""The designs, scores and figures of a paper on hiding itemsets."""

import json
import random
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pytest

import rulehide
from rulehide import InputError
from rulehide.base.deadline import Deadline
from rulehide.experiments import audit, bench, run_experiment
from rulehide.experiments.artefact import Artefact
from rulehide.experiments.experiment import Plan
from rulehide.experiments.study import read_study
from tests.brute import brute_force
from tests.conftest import ROOT, code_blocks
from tests.experiments.test_experiment import LOCAL, start_scheduler

OWN = """
import random

def first_only(problem):
    baskets = problem.baskets()
    for basket in baskets:
        if basket >= set(problem.sensitive[0].items):
            basket -= set(problem.sensitive[0].items)
    return baskets

def stray(problem):
    return {len(problem.baskets()): ["x"]}

def fixed(problem, seed=42):
    return [seed]

def lucky(problem, seed):
    return random.Random(seed).sample(range(1, 61), 30)
"""
SMALL = "a b\na b\na b c\nc d\nc d e\nc d e\na c\nx y\n"


@pytest.fixture
def shop(folder):
    rng = random.Random(0)
    baskets = [
        [item for at, item in enumerate("abcdefg") if rng.random() < 0.75 - at / 14] for _ in range(60)
    ]
    (folder / "shop.dat").write_text("".join(" ".join(basket or "a") + "\n" for basket in baskets))
    (folder / "small.dat").write_text(SMALL)
    (folder / "own.py").write_text(OWN)
    return folder


def study(grid, top="", table="shop"):
    table = f'[tables.{table}]\npath = "{table}.dat"\nlayout = "baskets"'
    Path("study.toml").write_text(f"{top}\n{table}\n[grids.g]\n{grid}\n")
    return Path("study.toml")


def planned(grid, top=""):
    plan = Plan(read_study(study(grid, top)), Artefact(Path("unused"), Deadline()), None)
    return pd.DataFrame(job.labels for job in plan.jobs)


def mined(support):
    return {
        one.text
        for one in rulehide.mine(rulehide.read_instance("shop.dat", layout="baskets", min_support=support))
    }


def test_a_share_is_of_the_mined_patterns_and_lengths_limit_their_sizes(shop):
    runs = planned('min_support = 0.15\nsensitive = ["10%", 0.25, 2]\nlengths = [2, 3]\ndraws = 3')
    total = len(mined(0.15))
    assert sorted(set(runs.sensitive)) == [2, -(-total // 10), -(-total // 4)]
    assert set(runs.sensitive_share.dropna()) == {"10%", "25%"}
    for size, texts in zip(runs.sensitive, runs.hidden_rules.str.split("; "), strict=True):
        assert len(texts) == size and set(texts) <= mined(0.15)
        assert {text.count(",") + 1 for text in texts} <= {2, 3}


@pytest.mark.parametrize(
    ("top", "size", "is_kept"), [("", "3", True), ("format = 1", '"30%"', True), ("format = 1", "3", False)]
)
def test_a_sweep_over_support_keeps_one_draw_unless_it_is_a_stored_design(shop, top, size, is_kept):
    runs = planned(f"min_support = [0.1, 0.3, 0.2]\nsensitive = {size}\ndraws = 4", top)
    assert runs.groupby("draw").hidden_rules.nunique().eq(1).all() == is_kept
    assert (set(runs.hidden_rules.str.split("; ").sum()) <= mined(0.3)) == is_kept


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ('sensitive = "0%"', "a share such as"),
        ('sensitive = "300%"', "a share such as"),
        ('sensitive = "1"', "a share such as"),
        ('sensitive = "some"', "a share such as"),
        ("lengths = [0]", "a whole number from 1"),
        ("lengths = 9", "0 rules of these lengths, too few"),
        ('lengths = 2\nhide.shop = ["{a, b}"]', "lengths is for drawn rules"),
        ("repeats = 0", "a whole number from 1"),
    ],
)
def test_a_bad_design_is_refused_by_name(shop, grid, message):
    with pytest.raises(InputError, match=message):
        planned(f"min_support = 0.2\n{grid}")


def test_only_randomised_methods_are_repeated(shop):
    grid = """min_support = 0.2
    methods = ["auto", "sga2dt", "nlsa-removal", "own.py:lucky", "own.py:stray", "twice", "true {seed} {out}"]
    [methods.twice]
    method = "own.py:stray"
    repeats = 2"""
    for top, expected in (("", [1, 5, 1, 1, 1, 2, 1]), ("repeats = 3", [1, 3, 3, 3, 1, 2, 3])):
        seeds = planned(grid, f"seed = 7\n{top}").groupby("method", sort=False).seed.agg(list)
        assert seeds.tolist() == [list(range(7, 7 + repeats)) for repeats in expected]


def test_a_single_run_is_given_the_seed_only_if_its_function_has_no_default(shop):
    grid = 'min_support = 0.2\nmethods = ["own.py:lucky", "own.py:fixed"]'
    outcome = run_experiment(study(grid, "seed = 7\nfair_gaps = false"), workers=1)
    answers = (outcome.artefact / f"evidence/answers/{row['key']}.json" for row in outcome.rows)
    given, own = (json.loads(path.read_bytes())["removed_rows"] for path in answers)
    assert (given, own) == (random.Random(7).sample(range(1, 61), 30), [42])


def test_repeats_are_reported_with_their_spread_and_a_secret_has_its_price(shop):
    grid = """min_support = 12
    hide.shop = ["{a, b}", "{a, c}"]
    disclosed_weight = 8
    methods = ["auto", "own.py:lucky"]
    repeats = 4"""
    outcome = run_experiment(study(grid, "fair_gaps = false"), workers=1)
    best, *runs = outcome.rows
    problem = rulehide.read_instance(
        "shop.dat", layout="baskets", min_support=12, sensitive=["{a, b}", "{a, c}"]
    )
    for seed, run in enumerate(runs):
        scored = rulehide.evaluate(problem, random.Random(seed).sample(range(1, 61), 30))
        assert (run["status"], run["cost"]) == ("feasible", scored.cost + 8 * len(scored.disclosed))
        assert run["gap_any_min"] == run["gap_any_max"] == run["cost"] - best["cost"]
    costs = pd.Series([run["cost"] for run in runs])
    assert costs.std() > 0 and f"{costs.mean():.1f} ± {costs.std():.1f}" in outcome.summary
    assert any(run["hiding_failure"] for run in runs) and audit(outcome.artefact).faults == []


RELAXED = """min_support = 2
remove = "items"
hide.small = ["{a, b}", "{c, d}"]
methods = ["auto", "own.py:first_only", "own.py:stray"]"""


def test_an_answer_that_leaves_a_secret_and_empties_baskets_is_scored_on_its_own_problem(shop):
    outcome = run_experiment(study(RELAXED, table="small"), workers=1, certificates=True)
    _, run, stray = outcome.rows
    # It strips a and b from three baskets, two of which had nothing else. So {a}, {b} and {a, c} are lost.
    assert (run["status"], run["cost"], run["relaxation"]) == ("invalid", None, "may_empty disclosed 2")
    assert (run["hiding_failure"], run["lost"], run["removed"], run["relaxed_cost"]) == (0.5, 3, 6, 3)
    problem = rulehide.read_instance(
        "small.dat", layout="baskets", min_support=2, sensitive=["{a, b}", "{c, d}"], remove="items"
    )
    optimum = brute_force(problem.replace(may_empty=True).requiring(problem.sensitive[:1]))[0]
    assert run["relaxed_gap_min"] == run["relaxed_gap_max"] == 3 - optimum
    assert run["relaxed_certified_bound"] == optimum
    # An answer with any other fault has only its measures.
    assert (stray["status"], stray["relaxation"], stray["hiding_failure"]) == ("invalid", None, 1)
    assert "3.0 / 0.0†" in outcome.summary and "0 / 0 / 1" in outcome.summary
    assert audit(outcome.artefact).faults == []


@pytest.mark.parametrize(("column", "value"), [("relaxed_gap_max", "1"), ("relaxation", "may_empty")])
def test_audit_finds_a_false_figure_of_a_relaxed_answer(shop, column, value):
    run_experiment(study(RELAXED, table="small"), workers=1)
    results = pd.read_csv("study-results/results.csv", dtype=str, na_filter=False)
    results.loc[1, column] = value
    results.to_csv("study-results/results.csv", index=False)
    assert any(f"has {column} {value}," in fault for fault in audit("study-results").faults)


def test_a_baseline_that_leaves_a_secret_is_scored_in_a_benchmark(folder):
    problem = rulehide.Problem(
        [[item] for item in "abcdefghi" * 3], sensitive=list("abcdefghi"), min_support=3
    )
    outcome = bench(problem, ["sga2dt"])
    (run,) = outcome.rows
    # It removes 4 x (1 + 1) rows, so at least one of the nine secrets stays.
    assert (run["status"], run["removed"], run["relaxed_gap_max"]) == ("invalid", 8, 0)
    assert run["disclosed"] >= 1 and audit(outcome.artefact).faults == []


SWEEP = """methods = ["auto", "bba", "a_b & $c$"]
remove = "items"
may_empty = true
min_support = [10, 14]
sensitive = "8%"
lengths = 2
draws = 2
tie_break = true
[methods."a_b & $c$"]
method = "own.py:first_only"
"""


def lines_of(summary, title):
    """For each measure, the cells of its lines."""
    table, lines, measure = (
        summary.partition(f"### {title}\n\n")[2].partition("\n\n")[0],
        defaultdict(list),
        "",
    )
    for line in table.splitlines()[2:]:
        name, *cells = (cell.strip() for cell in line.strip("|").split("|"))
        lines[measure := name or measure].append(cells)
    return lines


def test_each_swept_setting_has_a_plot_and_a_table_with_the_optimum(shop, plotting):
    outcome = run_experiment(study(SWEEP, "fair_gaps = false"), workers=1)
    starts = {file.name: file.read_bytes()[:4] for file in outcome.files}
    assert (starts["g.shop.min_support.png"], starts["g.shop.min_support.pdf"]) == (b"\x89PNG", b"%PDF")
    lines, frame = lines_of(outcome.summary, "g: shop"), outcome.to_frame()
    shares = ["Hiding failure", "Misses cost", "Artificial cost", "Dissimilarity"]
    assert list(lines) == [*(f"{name} (%)" for name in shares), "Cost", "Time (s)"]
    for at, support in enumerate(("10", "14")):
        runs = frame[frame.min_support == support].groupby("method", sort=False)
        label, optimum, *cells = lines["Cost"][at]
        assert (label, float(optimum)) == (support, runs.cost.mean()["auto"])
        shown = [float(cell.split()[0]) for cell in lines["Misses cost (%)"][at][2:]]
        assert shown == pytest.approx((100 * runs.misses_cost.mean()).tolist(), abs=0.051)
        assert [cell.endswith("†") for cell in cells] == [False, False, True]
    assert audit(outcome.artefact).faults == []


def test_counts_shares_and_settings_with_no_order_are_swept_too(shop, plotting):
    grid = 'min_support = 14\nsensitive = [1, "8%"]\nremove = ["rows", "items"]\nmethods = ["bba", "pso2dt"]'
    outcome = run_experiment(study(grid, "fair_gaps = false\nrepeats = 1"), workers=1)
    plots = [file.stem for file in outcome.files if file.suffix == ".pdf"]
    assert sorted(plots) == [f"g.shop.{setting}.{at}" for setting in ("remove", "sensitive") for at in (1, 2)]
    cost = lines_of(outcome.summary, "g: shop, sensitive 8%")["Cost"]
    assert [(line[0], line[2] == "refused") for line in cost] == [("rows", True), ("items", False)]
    assert [line[0] for line in lines_of(outcome.summary, "g: shop, remove items")["Cost"]] == ["1", "8%"]
    assert audit(outcome.artefact).faults == []


def test_an_optimum_that_is_not_proved_is_shown_with_its_bound(shop):
    grid = 'methods = "tr-a-removal"\nmin_support = [10, 14]\nhide.shop = "{a, b}"'
    outcome = run_experiment(study(grid, "fair_gaps = false"), workers=1)
    lines = lines_of(outcome.summary, "g: shop")
    assert [line[1] for line in lines["Cost"]] == [f"{row['bound']} to {row['cost']}" for row in outcome.rows]
    assert all(line[1].endswith("*") for line in lines["Misses cost (%)"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_the_tables_compile(shop):
    run_experiment(study(SWEEP, "fair_gaps = false"), workers=1)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    Path("paper.tex").write_text(preamble + r"\begin{document}\input{study-results/summary}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_the_manuals_sweep_on_groceries_passes_audit(shared, folder, start, on_cluster):
    heuristic, design = (code_blocks("docs/example-method.md", kind)[-1] for kind in ("python", "toml"))
    (folder / "mine.py").write_text(heuristic)
    (folder / "sweep.toml").write_text(design.replace("draws = 5", "").replace("0.008, 0.01, ", ""))
    where = {"workers": 1}
    if on_cluster:
        where = {"scheduler": start_scheduler(folder, start)[1]}
        start("dask", "worker", where["scheduler"], "--nthreads", "1", "--no-nanny", *LOCAL)
    outcome = run_experiment("sweep.toml", data_dir=shared / "data/baskets", certificates=True, **where)
    assert len(outcome.rows) == 8 and all(row["hiding_failure"] == 0 for row in outcome.rows)
    assert all(row["gap_any_min"] == row["gap_any_max"] is not None for row in outcome.rows)
    audited = audit(outcome.artefact)
    assert audited.faults == [] and audited.certified == audited.claims >= 2


def test_the_study_on_ppsf_has_forty_lists_under_each_edit():
    for grid in read_study(ROOT / "instances/studies/ppsf.toml").grids:
        files = pd.Series(list(grid.settings["hide_files"].values())).explode()
        assert files.nunique() == len(files) == 40
