"""`python -m rulehide` is the `rulehide` command."""

from rulehide.cli import main

raise SystemExit(main())
