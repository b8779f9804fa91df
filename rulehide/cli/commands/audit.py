"""`rulehide audit`: check the folder of a benchmark or an experiment again, with no solver."""

import argparse
from dataclasses import asdict

from rulehide.base.deadline import Deadline
from rulehide.cli.output import Exit, print_json, say
from rulehide.reports.text import counted, visible

MOST_FAULTS = 20
ABOUT = """\
It scores every stored answer again, checks each certificate, and works out the
tables again. A false figure or a changed file gives exit code 5.

  rulehide audit bench-artefact"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="DIR", help="an experiment's folder, or a benchmark's NAME-artefact"
    )


def run(args: argparse.Namespace, deadline: Deadline) -> int:
    from rulehide.experiments import audit

    found = audit(args.folder, deadline=deadline)
    if args.json:
        print_json({"valid": found.valid, **asdict(found)})
    elif found.valid:
        say(f"VALID  {counted(found.runs, 'run')} scored again. The results and summaries agree.")
        if found.claims:
            say(f"  Certificates prove {found.certified:,} of {found.claims:,} optimal or infeasible runs.")
        say("  Bounds without a certificate, times and memory are taken as recorded.")
    else:
        say(f"REJECTED  {counted(len(found.faults), 'fault')}.")
        say("\n".join(f"  {visible(fault)}" for fault in found.faults[:MOST_FAULTS]))
        if len(found.faults) > MOST_FAULTS:
            say(f"  ... and {len(found.faults) - MOST_FAULTS:,} more; --json lists them all")
    return Exit.SUCCESS if found.valid else Exit.REJECTED
