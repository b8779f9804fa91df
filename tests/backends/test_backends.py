import math
import sys

import highspy
import numpy as np
import pytest

from rulehide import backends
from rulehide.backends import Run, cbc
from rulehide.backends.program import Program, Switch
from rulehide.backends.run import whole_bound
from rulehide.base.choices import BACKENDS
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, Stopped


def needle(seed):
    """Equations that a planted 0/1 point meets. No solver finds it, or another, in a few nodes."""
    rng, program = np.random.default_rng(seed), Program()
    variables = [program.add_variable(f"x{at}") for at in range(60)]
    point = rng.integers(2, size=60)
    for factors in rng.integers(1, 100, size=(6, 60)):
        program.add_row(variables, factors, int(factors @ point), exactly=True)
    program.objective = dict.fromkeys(variables, 1)
    return program, point


@pytest.mark.parametrize("backend", BACKENDS)
class TestEveryBackend:
    def test_the_start_reaches_the_solver(self, backend):
        program, point = needle(0)
        cold = backends.solve(backend, program, Run(Deadline(), max_nodes=20))
        warm = backends.solve(backend, program, Run(Deadline(), max_nodes=20, start=point.astype(float)))
        assert cold.values is None and not cold.infeasible
        assert np.rint(warm.values).tolist() == point.tolist()
        assert not warm.finished and warm.bound <= point.sum()

    @pytest.mark.parametrize("on", [True, False])
    def test_a_switched_row_holds_only_when_on(self, backend, on):
        for price, optimum in ((3, 3), (9, 7)):
            program = Program()
            amount, switch, escape = (
                program.add_variable("x", 10),
                program.add_variable("s"),
                program.add_variable("e"),
            )
            program.add_row([amount], [1], 7, switch=Switch(switch, on, 7))
            program.add_row([switch, escape], [1 if on else -1, 1], int(on))
            program.objective = {amount: 1, escape: price}
            outcome = backends.solve(backend, program, Run(Deadline()))
            assert (outcome.finished, outcome.bound) == (True, optimum)

    def test_whole_numbers_can_be_infeasible(self, backend):
        program = Program()
        program.add_row([program.add_variable("x", 5), program.add_variable("y", 5)], [2, 4], 5, exactly=True)
        assert backends.solve(backend, program, Run(Deadline())).infeasible

    @pytest.mark.parametrize("seconds", [1e-4, 0.01, 0.2])
    def test_running_out_of_time_proves_nothing_false(self, backend, seconds):
        program, point = needle(1)
        try:
            outcome = backends.solve(backend, program, Run(Deadline(seconds)))
        except Stopped:
            return
        assert not outcome.finished and outcome.bound <= point.sum()


def test_a_bound_a_hair_above_a_whole_number_is_not_rounded_up():
    assert [whole_bound(bound) for bound in (3.0001, 2.9999, 3.6, math.inf)] == [3, 3, 4, -math.inf]


def three_of_five():
    program = Program()
    program.add_row([program.add_variable("x", 5)], [2], 5)
    program.objective = {0: 1}
    return program


@pytest.mark.parametrize("backend", BACKENDS)
def test_any_number_of_threads_may_be_asked_for(backend):
    assert backends.solve(backend, three_of_five(), Run(Deadline(), threads=20_000)).bound == 3


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_the_callers_own_highs_works_before_and_after_ours(threads):
    highspy.Highs.resetThreadScheduler(True)
    for _ in range(2):
        theirs = highspy.Highs()
        theirs.setOptionValue("output_flag", False)
        theirs.setOptionValue("threads", threads)
        theirs.minimize(theirs.addVariable(1, 4))
        assert theirs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        assert backends.solve("highs", three_of_five(), Run(Deadline())).bound == 3


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_during_the_trial_of_cbc_is_not_taken_for_a_broken_cbc(tmp_path, monkeypatch, name):
    stopped = tmp_path / "stopped"
    stopped.write_text(
        f"#!{sys.executable}\nimport signal\n"
        f"signal.signal(signal.SIG{name}, signal.SIG_DFL)\nsignal.raise_signal(signal.SIG{name})\n"
    )
    stopped.chmod(0o755)
    monkeypatch.setattr(cbc.PULP_CBC_CMD, "pulp_cbc_path", str(stopped))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cbc.executable.__wrapped__() == str(stopped)


def test_a_cbc_on_the_path_stands_in_for_one_that_cannot_run(tmp_path, monkeypatch):
    working, foreign = cbc.executable(), tmp_path / "for-another-processor"
    foreign.write_bytes(b"\xcf\xfa\xed\xfe\0\0\0\0")
    foreign.chmod(0o755)
    monkeypatch.setattr(cbc.PULP_CBC_CMD, "pulp_cbc_path", str(foreign))
    monkeypatch.setattr(cbc, "executable", cbc.executable.__wrapped__)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="no working cbc on the PATH"):
        backends.solve("cbc", three_of_five(), Run(Deadline()))
    (tmp_path / "cbc").symlink_to(working)
    assert backends.solve("cbc", three_of_five(), Run(Deadline())).bound == 3
