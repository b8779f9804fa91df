"""Where a release fails a check: settings that do better, found by solving them."""
