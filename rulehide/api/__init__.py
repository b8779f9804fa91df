"""The public functions. `rulehide` exports them all."""
