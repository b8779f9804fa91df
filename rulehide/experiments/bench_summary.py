"""A benchmark at a glance: a line for each method, and a cactus plot."""

from pathlib import Path
from statistics import geometric_mean

from rulehide.experiments import plots
from rulehide.experiments.ledger import Row
from rulehide.experiments.optimum import ANSWERED
from rulehide.experiments.tables import NOTHING, Summary, count, grouped, known, mean, mean_interval

HEADER = ("Method", "Runs", "Proved", "Answers", "Gap", "Extra rows", "Seconds", "MB")
MISHAPS = ("Time-outs", "Refused", "Invalid", "Failed")
NOTE = (
    "Gap: mean cost above the optimum, an interval where that is unproved. Extra rows: mean rows removed "
    "beyond the best known answer's. Seconds: geometric mean, a time-out counting as the limit, refusals "
    "left out. MB: the highest peak."
)


def summarise(rows: list[Row], time_limit: float, tie_break: bool) -> Summary:
    title = f"Time limit {time_limit:g} s, {'with' if tie_break else 'without'} the tie-break"
    lines = [[method, *_figures(runs)] for (method,), runs in grouped(rows, "method").items()]
    return Summary(title, HEADER + MISHAPS, lines, note=NOTE)


def _figures(runs: list[Row]) -> list[str]:
    timed = [run for run in runs if run["status"] not in ("refused", "failed")]
    seconds = [run["time_limit"] if run["timed_out"] else max(run["seconds"], 0.001) for run in timed]
    return [
        str(len(runs)),
        str(sum(run["proved"] for run in runs)),
        count(runs, *ANSWERED),
        mean_interval(runs, "gap_min", "gap_max"),
        mean(runs, "extra_rows", ".1f"),
        f"{geometric_mean(seconds):.2f}" if seconds else NOTHING,
        f"{max(known(runs, 'megabytes'), default=0):.0f}",
        str(sum(bool(run["timed_out"]) for run in runs)),
        *(count(runs, status) for status in ("refused", "invalid", "failed")),
    ]


def cactus(rows: list[Row], time_limit: float, path: Path) -> Path:
    """A heuristic proves nothing, so a second panel counts the runs that ended on a proved optimum's cost."""
    figure, grid = plots.panels(1, 2, (4.4, 3.4), sharex=True, sharey=True)
    by_method = {method: runs for (method,), runs in grouped(rows, "method").items()}
    styles = plots.styles(list(by_method))
    instances = len(grouped(rows, "instance"))
    end = max([time_limit, *known(rows, "seconds")])
    for method, runs in by_method.items():
        reached = [run for run in runs if run["proved"]], [run for run in runs if run["gap_max"] == 0]
        for axes, solved in zip(grid[0], reached, strict=True):
            if times := sorted(known(solved, "seconds")):
                counts = [0, *range(1, len(times) + 1), len(times)]
                line = {"where": "post", "markevery": slice(1, -1), **styles[method]}
                axes.step([times[0], *times, end], counts, **line)
    for axes, title in zip(grid[0], ("Proved", "Optimum found, proved or not"), strict=True):
        axes.set(title=title, xlabel="Seconds", xscale="log", ylim=(0, instances * 1.04))
        axes.set_xlim(max(0.001, min([end, *known(rows, "seconds")])) / 1.5, end)
        axes.xaxis.get_major_locator().set_params(subs=(1, 2, 5))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.yaxis.get_major_locator().set_params(integer=True)
    grid[0, 0].set_ylabel(f"Instances, of {instances}")
    return plots.save(figure, styles, path)
