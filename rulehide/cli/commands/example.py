"""`rulehide example`: write a small, ready instance."""

import shlex
from argparse import ArgumentParser, Namespace
from importlib.resources import files
from pathlib import Path

from rulehide.base.atomic import write_bytes
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError
from rulehide.cli.output import Exit, print_json, say
from rulehide.reports.text import visible

EXAMPLES = {"staff": "a synthetic table of staff records", "shop": "the till export of a made-up shop"}
ABOUT = """\
It writes a made-up table of staff records, and an instance file that says which
rule to hide. It never replaces a file.

  rulehide example demo"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="the folder to write it in, which is made if need be"
    )
    parser.add_argument("--shop", action="store_true", help="write a shop's receipts instead")


def run(args: Namespace, deadline: Deadline) -> int:

    example = "shop" if args.shop else "staff"
    table, instance = args.folder / f"{example}.csv", args.folder / f"{example}.toml"
    for path in (table, instance):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} already exists, and was left as it is. Choose another folder.")
    args.folder.mkdir(parents=True, exist_ok=True)
    for path in (table, instance):
        write_bytes(path, (files("rulehide.cli") / "example" / path.name).read_bytes())
    if args.json:
        print_json({"instance": str(instance), "table": str(table)})
        return Exit.SUCCESS
    quoted, release, report = (
        visible(shlex.quote(str(args.folder / name)))
        for name in (instance.name, "released.csv", "report.html")
    )
    say(
        f"Wrote {visible(instance)} and {visible(table)}, {EXAMPLES[example]}. Try:\n\n"
        f"  rulehide mine {quoted}\n"
        f"  rulehide solve {quoted} --output {release} --report {report}\n"
        f"  rulehide frontier {quoted}"
    )
    return Exit.SUCCESS
