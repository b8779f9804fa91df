"""The `rulehide` command. Only the chosen command's module is imported, so help is instant."""

import argparse
import atexit
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import NoReturn

from rulehide import __version__
from rulehide.base.deadline import Deadline
from rulehide.base.errors import InputError, InternalError, Stopped, nearest
from rulehide.cli.interrupts import interrupted_by_signals
from rulehide.cli.output import Exit, complain, flush, logging_shown, reopen_closed_streams

PURPOSE = """\
Remove rows from a table, or items from baskets, so that your sensitive rules or
itemsets can no longer be mined. rulehide changes as few other patterns as it
can, and proves that no other removal does better."""
COMMANDS = {
    "example": "Write a small example to try.",
    "init": "Write an instance file, which holds the settings for your data.",
    "mine": "List the rules or itemsets that a recipient would find.",
    "solve": "Find the best removal, verify it, and write the file to send.",
    "frontier": "List the trade-off between the amount removed and the harm done.",
    "verify": "Check a solution, another method's answer, or a claimed optimum.",
    "certify": "Write a proof of optimality that needs no solver to check.",
    "export": "Write the integer program (.lp, .mps) or the problem (.json).",
    "reconstruct": "Hide rules by rebuilding the table, with a published heuristic.",
    "bench": "Time solvers, or your own methods, on instance files.",
    "experiment": "Compare methods over a grid of data sets and settings.",
    "audit": "Check the results of bench or experiment, with no solver.",
}
EPILOG = """\
To start:  rulehide example demo && rulehide solve demo/staff.toml
For a command's flags:  rulehide COMMAND --help

Exit codes: 0 success, 1 internal failure, 2 bad input, 3 infeasible,
4 nothing found within the limits, 5 rejected by verify or audit."""


def command() -> NoReturn:
    """The whole process. It does not wait for a solver that overruns the time limit in a thread."""
    reopen_closed_streams()
    codes: list[int] = []
    # Registered first, so that it runs after the handlers that delete temporary files.
    atexit.register(lambda: os._exit(codes[0]) if codes and threading.active_count() > 1 else None)
    codes.append(main())
    sys.exit(codes[0])


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit code."""
    deadline = Deadline()
    try:
        try:
            with interrupted_by_signals(deadline):
                return int(_run(list(sys.argv[1:] if argv is None else argv), deadline))
        finally:
            flush()
    except SystemExit as stop:  # argparse has printed the help or the mistake
        return int(stop.code or 0)
    except InputError as error:
        return _fail(Exit.BAD_INPUT, f"error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(Exit.BAD_INPUT, f"error: {place}{error.strerror or error}")
    except (Stopped, KeyboardInterrupt) as stop:
        return _fail(Exit.NOTHING_FOUND, f"stopped: {str(stop) or 'interrupted'}")
    except MemoryError:
        return _fail(Exit.NOTHING_FOUND, "stopped: out of memory. Raise min_support, or set max_length.")
    except InternalError as error:
        return _fail(Exit.INTERNAL, f"internal failure: {error}")


def _run(words: list[str], deadline: Deadline) -> int:
    if not words or words[0].startswith("-"):
        overview = _overview()
        overview.parse_args(words)
        overview.print_help(sys.stderr)
        return Exit.BAD_INPUT
    name = words[0]
    if name not in COMMANDS:
        raise InputError(f"There is no command {name!r}. {nearest(name, COMMANDS)}")
    command = import_module(f"rulehide.cli.commands.{name}")
    parser = _CommandParser(
        prog=f"rulehide {name}",
        description=f"{COMMANDS[name]}\n\n{command.ABOUT}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
    command.add_arguments(parser)
    parser.set_defaults(words=words)
    args = parser.parse_command(words[1:])
    from rulehide.base.wording import errors_for_command  # The overview and --version need no settings.

    with errors_for_command(), logging_shown() if vars(args).get("verbose") else nullcontext():
        code: int = command.run(args, deadline)
    return code


class _CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # The usual usage block would bury the cause under forty flags.
        raise InputError(f"{message}\nSee: {self.prog} --help")

    def parse_command(self, words: list[str]) -> argparse.Namespace:
        args, unknown = self.parse_known_intermixed_args(words)
        if flags := [word.partition("=")[0] for word in unknown if word.startswith("--")]:
            self.error(f"There is no flag {flags[0]}. {nearest(flags[0], self._option_string_actions)}")
        if unknown:
            self.error(f"Did not expect {unknown[0]!r}. Put a rule, or a name with spaces, in quotes.")
        return args


def _overview() -> argparse.ArgumentParser:
    commands = "\n".join(f"  {name:<13}{purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="rulehide",
        usage="rulehide COMMAND [flags]",
        description=f"{PURPOSE}\n\ncommands:\n{commands}",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"rulehide {__version__}")
    return parser


def _fail(code: Exit, message: str) -> int:
    complain(message)
    return int(code)
