"""One module per command, each with `ABOUT` for its help, `add_arguments` and `run`."""
