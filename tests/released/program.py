"""A user's program, written against release 051aa8b. It must run unchanged on every later release.

It uses every public name, flag and `--without` value of that release. Run it in an empty folder, with the
path of `instances/` as its argument.
"""

import contextlib
import io
import json
import shlex
import shutil
import sys
from fractions import Fraction
from pathlib import Path

import pandas as pd

import rulehide
from rulehide.cli import main
from rulehide.experiments import Findings, bench, run_experiment

RULE = "A1=1 & A3=1 -> C=0"
WITHOUT = ["cores", "small-lemmas", "rounding", "lazy-ghosts", "merging", "tight-bounds", "relaxed-counts"]
HEURISTICS = ["lsa", "nlsa", "tr-a", "tr-s"]
STUDY = """format = 1
seed = 0
time_limit = 60
[tables.paper]
path = "table.csv"
min_confidence = 0.9
[grids.removal]
methods = ["tr-a-removal"]
min_support = [2]
sensitive = [1]
draws = 1
"""


def raises(error, call):
    try:
        call()
    except error:
        return True
    return False


def use_the_library():
    frame = pd.read_csv("table.csv")
    problem = rulehide.Problem(
        frame.assign(id=range(10), note="x"),
        min_support=2,
        min_confidence=0.9,
        sensitive=[RULE],
        class_column="C",
        support_of="released",
        max_length=None,
        scope="any",
        max_removed=None,
        lost_weight=1,
        ghost_weight=1,
        rule_weights={},
        keep_rules=(),
        keep_rows=(),
        hide_below=None,
        hide_by="support",
        ignore=["note"],
        drop=["id"],
        missing="no-item",
        missing_values=("", "?"),
        bins=None,
    )
    assert problem.sensitive == (rulehide.Rule((("A1", "1"), ("A3", "1")), "C", "0"),)
    rules = rulehide.mine(frame, min_support=2, min_confidence=0.9, time_limit=60)
    assert (rules[0].text, rules[0].support, rules[0].confidence) == ("A3=0 -> C=1", 5, 1.0)
    assert len(rules.to_frame()) == len(rulehide.mine(problem)) == 4

    progress = []
    result = rulehide.solve(
        problem,
        solver="auto",
        warm_start="best",
        time_limit=60,
        threads=1,
        seed=0,
        tie_break=True,
        initial=[1, 2],
        cross_check=True,
        textbook=False,
        without=(),
        certificate="solved.cert",
        on_progress=progress.append,
    )
    assert isinstance(result, rulehide.Result) and isinstance(result.evaluation, rulehide.Evaluation)
    assert (result.status, result.stop_reason, result.conflict) == ("optimal", "completed", ())
    assert (result.cost, result.cost_bound, len(result.removed_rows), result.removed_bound) == (1, 1, 3, 3)
    assert result.fewest_rows_proved and len(result.lost + result.ghost) == 1
    hidden = result.hidden[0]
    assert (hidden.text, hidden.reason, hidden.before.support, hidden.before.confidence) == (
        RULE,
        "too_rare",
        3,
        1,
    )
    assert hidden.after.support < 2
    assert (
        result.released.shape == (7, 5) and len(result.to_frame()) == 2 and "<table" in result._repr_html_()
    )
    assert result.evaluation.exact_cost == Fraction(1) and not result.evaluation.disclosed
    assert not result.evaluation.faults and not result.evaluation.leaks
    assert {"phase", "cost", "cost_bound", "removed", "removed_bound", "seconds"} <= set(dir(progress[0]))
    result.write_solution("solved.json")
    result.write_report("solved.html")

    assert rulehide.verify(problem, "solved.json", certificate="solved.cert").optimality == "certified"
    assert rulehide.verify(problem, result, exhaustive=True).optimality == "exhaustive"
    assert rulehide.certify(problem, result, "again.cert", time_limit=60).bound == 1
    assert rulehide.evaluate(problem, [1, 2]).cost >= 2
    assert rulehide.evaluate(problem, released=result.released).valid
    frontier = rulehide.frontier(problem, solver="auto", time_limit=60, threads=1, seed=0)
    assert isinstance(frontier, rulehide.Frontier) and frontier.complete and len(frontier.to_frame()) == 2
    assert [(len(point.removed_rows), point.cost) for point in frontier.points] == [(2, 2), (3, 1)]
    claim = rulehide.check_claim(problem, 2, solver="auto", time_limit=60, threads=1, seed=0)
    assert isinstance(claim, rulehide.ClaimVerdict) and (claim.verdict, claim.result.cost) == ("refuted", 1)
    assert rulehide.solve(problem.replace(max_removed=1)).conflict[0] == f"hide {RULE}"
    assert rulehide.read_instance("rule3.toml", data_dir=".", scope="supporting").scope == "supporting"
    for name in ("model.lp", "model.mps", "problem.json"):
        rulehide.export(problem, name)
        assert Path(name).stat().st_size

    assert raises(rulehide.InputError, lambda: problem.replace(min_confidence=2))
    assert raises(rulehide.Stopped, lambda: rulehide.mine(problem, time_limit=0))
    assert issubclass(rulehide.InputError, ValueError) and issubclass(rulehide.InternalError, RuntimeError)
    assert rulehide.__version__

    learned = rulehide.learn_rules(frame, "ripper", class_column="C", prune=False, seed=0)
    rebuilt = rulehide.reconstruct(
        frame, RULE, method="lsa", rules="general", min_support=2, min_confidence=0.9
    )
    assert learned[0].text and len(rebuilt.released) == 10 and not rebuilt.disclosed
    assert len(rebuilt.lost) <= 3 and isinstance(rebuilt.ghost, list | tuple) and rebuilt.accuracy


def remove_every_supporter(problem):
    return {row for rule in problem.sensitive for row in problem.supporters(rule)}


def run(line, code=0):
    """Runs a command with --json, and gives what it printed."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed):
        assert main([*shlex.split(line), "--json"]) == code, line
    return json.loads(printed.getvalue())


def use_the_commands():
    for flags in (
        *(f"--without {name}" for name in WITHOUT),
        *(f"--solver {name}" for name in ("auto", "cpsat", "cbc", "highs", "exhaustive")),
        *(f"--warm-start {name}" for name in ("best", "none", *HEURISTICS)),
        "--textbook",
        "--cross-check --no-tie-break --threads 2 --seed 3 --time-limit 60",
    ):
        solved = run(f"solve rule3.toml {flags}")
        assert (solved["format"], solved["status"], solved["cost"]) == (1, "optimal", 1), flags
    for name in ("natwichai", *(f"{name}-removal" for name in HEURISTICS)):
        assert run(f"solve rule3.toml --solver {name}")["solver"]["name"] == name

    Path("rows.txt").write_text("1\n2\n")
    Path("rules.txt").write_text(f"{RULE}\n")
    pd.read_csv("table.csv").assign(id=range(10), n=7).to_csv("bare.csv", sep=";", header=False, index=False)
    reading = "bare.csv --no-header --columns A1,A2,A3,C,id,n --separator ';' --encoding utf-8 --class C"
    problem = (
        f"{reading} --data-dir . --drop id --ignore n --bins n=5, --missing value --missing-values '?' "
        f"--hide '{RULE}' --hide-file rules.txt --min-support 2 --min-confidence 90% --support-of original "
        "--max-length 3 --scope any --max-removed 5 --hide-below 2 --hide-by support "
        "--keep-rule 'A3=0 -> C=1' --keep-rows 9 --lost-weight 2 --ghost-weight 2 "
        "--rule-weight 'A1=0 -> C=1' 3"
    )
    solved = run(
        f"solve {problem} --initial rows.txt --output out.csv --solution s.json --report s.html "
        "--certificate s.cert"
    )
    assert (solved["cost"], solved["cost_bound"], solved["removed_bound"]) == (2, 2, 3)
    assert {"stop_reason", "lost", "ghost", "hidden", "conflict", "instance_sha256", "seconds"} <= set(solved)
    assert len(run(f"mine {problem} --time-limit 60")["rules"]) == 4
    checked = run(f"verify {problem} s.json --certificate s.cert --report v.html")
    assert checked["valid"] and checked["certified"]
    assert run(f"verify {problem} --released out.csv --exhaustive")["optimality"] == "exhaustive"
    assert run(f"frontier {problem} --solver cpsat --threads 1 --seed 1 --time-limit 60")["complete"]
    run(f"export {problem} --output m.lp --time-limit 60")

    run("solve rule3.toml --header --release-bins -o out.csv --solution s.json")
    run("certify rule3.toml s.json --certificate c.cert --time-limit 60")
    assert run("verify rule3.toml s.json --certificate c.cert --time-limit 60")["optimality"] == "certified"
    assert run("verify rule3.toml --removed rows.txt")["within_budget"]
    claim = run("verify rule3.toml --claim-cost 0 --solver highs --threads 1 --seed 1 --solution c.json", 5)
    assert claim["verdict"] == "unattainable"
    assert run("solve rule3.toml --max-removed 1", 3)["status"] == "infeasible"

    run(f"init {reading} --output made.toml --force")
    run("example example")
    run("mine table.csv --rules ripper --prune --seed 1 --learn-from 10")
    run(
        f"reconstruct table.csv --hide '{RULE}' --method gr --rules general --min-support 2 "
        "--min-confidence 0.9 "
        "--no-prune --seed 1 --counters supporters --relearn ripper --keep-class-order --output rebuilt.csv"
    )
    assert len(pd.read_csv("rebuilt.csv")) == 10


def use_the_extras():
    """Needs the extras for workbooks and plots."""
    pd.read_csv("table.csv").to_excel("table.xlsx", sheet_name="data", index=False)
    assert len(run("mine table.xlsx --worksheet data --min-support 2 --min-confidence 0.9")["rules"]) == 4
    run("frontier rule3.toml --plot frontier.svg")
    assert "<svg" in Path("frontier.svg").read_text()


def use_the_experiments():
    outcome = bench(
        "rule3.toml", {"mine": remove_every_supporter}, output="b.csv", data_dir=".", time_limit=60
    )
    assert isinstance(outcome, Findings) and "mine" in outcome.summary and len(outcome.to_frame()) == 1
    run(
        "bench rule3.toml --method tr-a-removal --output b.csv --data-dir . --time-limit 60 --tie-break "
        "--no-tie-break --solutions kept --again"
    )
    assert len(pd.read_csv("b.csv")) == 2
    Path("study.toml").write_text(STUDY)
    assert run_experiment("study.toml", output="study", workers=1).to_frame().cost.notna().all()
    run("experiment study.toml --output study --data-dir . --workers 1")
    assert len(pd.read_csv("study/results.csv")) == 1
    # It has no cluster to hand, so it only asks whether the flag is still there.
    usage = io.StringIO()
    with contextlib.redirect_stdout(usage):
        main(["experiment", "--help"])
    assert "--scheduler" in usage.getvalue()


if __name__ == "__main__":
    for name in ("table.csv", "rule3.toml"):
        shutil.copy(Path(sys.argv[1], "paper", name), name)
    use_the_library()
    use_the_commands()
    use_the_extras()
    use_the_experiments()
    print("All of it ran.")
