import json

import pytest

from tests.problems import PAPER_CSV

FLAGS = "paper.csv --min-support 2 --min-confidence 0.9"


@pytest.mark.parametrize("solver", ["auto", "cpsat", "cbc", "highs", "exhaustive"])
def test_json_is_all_that_is_printed(run, solver):
    ran = run(f"solve paper.toml --json --solver {solver}")
    answer = ran.json
    assert ran.code == 0
    assert (answer["status"], answer["cost"], answer["cost_bound"]) == ("optimal", 1, 1)
    assert len(answer["removed_rows"]) == answer["removed_bound"] == 3


def test_every_output_is_written(run, folder):
    ran = run("solve paper.toml --output out.csv --solution out.json --report out.html")
    removed = json.loads((folder / "out.json").read_text())["removed_rows"]
    kept = [line for number, line in enumerate(PAPER_CSV.splitlines(keepends=True)) if number not in removed]
    assert (folder / "out.csv").read_text() == "".join(kept)
    assert "rulehide solve paper.toml --output out.csv" in (folder / "out.html").read_text()
    assert all(name in ran.out for name in ("out.csv", "out.json", "out.html"))


def test_the_report_reads_at_a_glance(run):
    report = run("solve paper.toml").out
    assert report.startswith("OPTIMAL  Removing 3 rows hides 1 sensitive rule, at a cost of 1.")
    for part in ("lower bound 1", "3 of 10 rows (30%)", "Hidden (1)", "A1=1 & A3=1 -> C=0", "--max-removed"):
        assert part in report
    assert "comes back at a support of 1 row (14.2% of the release)" in report


@pytest.mark.parametrize(
    ("flags", "cost", "removed"),
    [
        ("--scope supporting", 2, 2),
        ("--max-removed 20%", 2, 2),
        ("--scope supporting --lost-weight 0.25 --ghost-weight 0.25", 0.5, 2),
        ("--hide 'A1=0 -> C=1'", 0, 3),
        ("--hide 'A1=0 -> C=1' --hide-below 1", 2, 6),
        ("--hide 'A3=0 -> C=1' --min-support 30% --support-of original", 0, 3),
    ],
)
def test_flags_override_the_file(run, flags, cost, removed):
    answer = run(f"solve paper.toml --json --solver exhaustive {flags}").json
    assert (answer["cost"], len(answer["removed_rows"])) == (cost, removed)


def test_flags_state_the_same_problem_as_the_keys(run, folder):
    (folder / "bare.csv").write_text(PAPER_CSV.partition("\n")[2].replace(",", ";"))
    (folder / "rows.txt").write_text("9\n")
    (folder / "rules.txt").write_text("{A1=0} => {C=1}\n")
    (folder / "all.toml").write_text(
        """format = 1
        [data]
        path = "paper.csv"
        class = "C"
        missing = "value"
        missing_values = ["NA", "-"]
        bins = {A2 = [0.5]}
        [mining]
        min_support = 3
        min_confidence = 0.75
        max_length = 2
        [hiding]
        rules = ["A1=0 -> C=1", "A1=1 & A3=1 -> C=0"]
        max_removed = 7
        hide_below = 2
        hide_by = "either"
        keep_rules = ["A3=0 -> C=1"]
        keep_rows = [7, 8, 9]
        [cost.rules]
        "A3=1 -> C=0" = 2.5
        """
    )
    by_flags = run(
        "solve bare.csv --json --solver exhaustive --columns A1,A2 --columns 'A3, C' --separator ';' "
        "--class C "
        "--missing value --missing-values NA,- --bins A2=0.5 --min-support 3 --min-confidence 75% "
        "--max-length 2 --hide-file rules.txt --hide 'A1=1 & A3=1 -> C=0' "
        "--max-removed 7 --hide-below 2 --hide-by either "
        "--keep-rule 'A3=0 -> C=1' --keep-rows 7,8 --keep-rows rows.txt --rule-weight 'A3=1 -> C=0' 2.5"
    )
    assert (
        by_flags.json["instance_sha256"]
        == run("solve all.toml --json --solver exhaustive").json["instance_sha256"]
    )


def test_bins_can_be_released_and_columns_dropped(run, folder):
    run(f"solve {FLAGS} --hide 'A1=0 -> C=1' --drop A3 --bins A2=0, --release-bins --output out.csv")
    header, first, *_ = (folder / "out.csv").read_text().splitlines()
    assert header == "A1,A2,C"
    assert "inf" in first


def test_released_numbers_are_warned_about_where_that_can_be_helped(run):
    assert "--release-bins" in run("solve paper.toml --bins A2=0,").err
    assert "--release-bins" not in run("solve paper.toml --bins A2=0, --release-bins").err
    assert "--release-bins" not in run("mine paper.toml --bins A2=0,").err


def test_infeasible_exits_3_names_the_conflict_and_writes_no_release(run, folder):
    ran = run("solve paper.toml --max-removed 1 --output out.csv --solution out.json --report out.html")
    assert ran.code == 3
    assert ran.out.startswith("INFEASIBLE")
    assert "max_removed" in ran.out
    assert "out.csv was not written" in ran.err
    assert not (folder / "out.csv").exists()
    assert json.loads((folder / "out.json").read_text())["status"] == "infeasible"
    assert "max_removed" in (folder / "out.html").read_text()


def test_a_rule_that_is_already_hidden_is_said_plainly(run):
    ran = run("solve paper.toml --min-support 4")
    assert ran.code == 0
    assert "No row is removed, since no sensitive rule is found in the data as it was read" in ran.out
    assert "not interesting" in ran.out


def test_rows_set_aside_are_counted_and_not_released(run, folder):
    lines = PAPER_CSV.splitlines()
    lines.insert(1, "1,1,1,?")
    (folder / "paper.csv").write_text("\n".join(lines))
    assert "1 incomplete row set aside" in run("solve paper.toml --output out.csv --solution out.json").out
    gone = [1, *json.loads((folder / "out.json").read_text())["removed_rows"]]
    assert (folder / "out.csv").read_text().splitlines() == [
        line for at, line in enumerate(lines) if at not in gone
    ]


def test_an_initial_answer_is_never_made_worse(run, folder):
    best = run("solve paper.toml --json").json["removed_rows"]
    (folder / "start.txt").write_text("\n".join(map(str, best)))
    assert run("solve paper.toml --json --solver tr-a-removal --initial start.txt").json["cost"] == 1


@pytest.mark.parametrize(
    "flags",
    [
        "--output paper.csv",
        "--solution paper.toml",
        "--report ./paper.csv",
        "--certificate rules.txt --hide-file rules.txt",
        "--solution rows.txt --initial rows.txt",
        "--solution rows.txt --keep-rows rows.txt",
        "--output same.csv --solution ./same.csv",
        "--solution out.json --report absent/out.html",
        "--solution out.json --output .",
    ],
)
def test_a_bad_output_is_refused_before_anything_is_written(run, folder, flags):
    (folder / "rules.txt").write_text("A1=0 -> C=1\n")
    (folder / "rows.txt").write_text("1\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(f"solve paper.toml {flags}").code == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_values_cannot_write_on_the_terminal(run, folder):
    (folder / "odd.csv").write_text("a,c\n" + '"[red]\x1b[2J:smile:",x\n' * 3 + "b,y\n" * 3)
    ran = run("solve odd.csv --min-support 2 --min-confidence 1 --hide 'a=[red]\x1b[2J:smile: -> c=x'")
    assert "a=[red]\\x1b[2J:smile: -> c=x" in ran.out
    assert "\x1b" not in ran.out + ran.err + run("mine odd.csv --min-support 2 --min-confidence 1").out


@pytest.mark.parametrize(
    "flags", ["--cross-check", "--textbook --solver cbc", "--without cores", "--no-tie-break"]
)
def test_search_flags_keep_the_optimum(run, flags):
    answer = run(f"solve paper.toml --json {flags}").json
    assert (answer["status"], answer["cost"]) == ("optimal", 1)
    assert bool(answer["solver"]["without"]) == ("--textbook" in flags or "--without" in flags)
    assert ("cross_check" in answer["seconds"]) == ("--cross-check" in flags)
    assert flags != "--no-tie-break" or "tie_break" not in answer["seconds"]
