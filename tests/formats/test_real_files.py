"""Every real table goes through mine, solve and verify."""

import json

import pytest

from rulehide.cli import main

NO_HEADER = ["--no-header"]
TABLES = {
    "uci/adult.data": NO_HEADER,
    "uci/agaricus-lepiota.data": [*NO_HEADER, "--class", "A1"],
    "uci/car.data": NO_HEADER,
    "uci/crx.data": NO_HEADER,
    "uci/house-votes-84.data": [*NO_HEADER, "--class", "A1"],
    "uci/kr-vs-kp.data": NO_HEADER,
    "uci/letter-recognition.data": [*NO_HEADER, "--class", "A1", "--min-support", "0.003"],
    "uci/nursery.data": NO_HEADER,
    "uci/tic-tac-toe.data": NO_HEADER,
    "formats/bank.csv": [],
    "formats/titanic.csv": ["--class", "Survived"],
    "formats/mushroom.dat": [*NO_HEADER, "--class", "A1"],
    "formats/breast-cancer.arff": [],
    "formats/contact-lenses.arff": [],
    "formats/credit-g.arff": [],
    "formats/soybean.arff": ["--min-support", "0.05"],
    "formats/vote.arff": [],
    "formats/weather.nominal.arff": [],
}
QUICK = ["--min-support", "0.1", "--min-confidence", "0.5", "--max-length", "1", "--support-of", "original"]


def test_the_list_is_complete(shared):
    patterns = ("uci/*.data", "formats/*.csv", "formats/*.arff", "formats/*.dat")
    found = {path for pattern in patterns for path in (shared / "data").glob(pattern)}
    assert found == {shared / "data" / name for name in TABLES}


@pytest.mark.parametrize("name", TABLES)
def test_a_real_table_goes_all_the_way(shared, tmp_path, capsys, name):
    source = shared / "data" / name
    release = tmp_path / source.name

    def run(command, *flags):
        code = main([command, str(source), *QUICK, *TABLES[name], "--json", *flags])
        return code, json.loads(capsys.readouterr().out)

    rule = min(run("mine")[1]["rules"], key=lambda rule: (rule["support"], rule["text"]))
    hide = ["--hide", rule["text"], "--scope", "supporting"]
    code, solution = run("solve", *hide, "--no-tie-break", "--output", str(release))
    assert code == 0
    code, verdict = run("verify", *hide, "--released", str(release))
    assert (code, verdict["valid"], verdict["is_subset"], verdict["cost"]) == (
        0,
        True,
        True,
        solution["cost"],
    )
    assert run("verify", *hide, "--released", str(source))[0] == 5

    # Titanic's passengers are numbered, and that column is left out.
    lines, kept = rows_in(source, first_cell=int("titanic" in name)), rows_in(release)
    remaining = iter(lines)
    assert all(line in remaining for line in kept)
    assert len(lines) - len(kept) == len(solution["removed_rows"]) > 0


def rows_in(path, first_cell=0):
    """The lines, without blank ones or ARFF's header and comments."""
    lines = (line for line in path.read_bytes().splitlines(True) if line.strip() and line[0] not in b"%@")
    return [line.split(b",", first_cell)[-1] for line in lines]
