import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import ROOT


def test_the_tutorial_runs_as_written(tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    secret = "department=sales & overtime=yes -> left=yes"
    staff, shop = done.stdout.split("the till export of a made-up shop")
    before, after = staff.split("COMPLETE")[0], staff.rpartition("VALID")[2].rpartition("\n\n")[2]
    assert re.search(rf"^{secret} +\(support", before, re.MULTILINE)
    assert "(support" in after
    assert secret not in after
    first, last = staff.split("OPTIMAL")[1:]
    assert "FAIL  association" in first and "pass every check but crowd:" in first
    assert "--limit 'where=department=sales & overtime=yes' rate_of=left=yes" in first
    assert set(re.findall(r"FAIL +(\w+)", last)) == {"crowd"} and "2.37 → 1.5" in last
    released = pd.read_csv(tmp_path / "released.csv")
    assert len(released) >= 0.75 * 240 and released.columns[0] == "department"
    left = released["left"] == "yes"
    assert 0.25 <= left[(released["department"] == "sales") & (released["overtime"] == "yes")].mean() <= 0.39
    checks = json.loads((tmp_path / "solution.json").read_text())["checks"]
    assert [check["passed"] for check in checks] == [True] * 5 + [False] and checks[-1]["name"] == "crowd"

    assert "Unavoidable: 1 of 1 lost itemset" in shop
    assert "beer, nappies}" not in shop.rpartition("till.csv")[2]
    sold, till = (pd.read_csv(tmp_path / name) for name in ("demo/shop.csv", "till.csv"))
    assert len(sold) - len(till) == 15 and set(sold["receipt"]) == set(till["receipt"])
    # The support threshold is 12 receipts, so without a crowd 11 would hold the secret.
    assert sum({"beer", "nappies"} <= set(items) for _, items in till.groupby("receipt")["product"]) == 9


@pytest.mark.parametrize("command", ["mine", "solve", "verify", "export", "frontier", "init", "example"])
def test_every_flag_is_documented(run, command):
    flags = set(re.findall(r"--[a-z][a-z-]+\b(?!-)", run(f"{command} --help").out)) - {"--help"}
    assert flags - set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/commands.md").read_text())) == set()
