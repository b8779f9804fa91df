"""What knows nothing of rules: errors, numbers, deadlines, settings, and files that are written whole."""
