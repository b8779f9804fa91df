"""`python -m rulehide` is the `rulehide` command."""

from rulehide.cli import command

command()
