"""Data files, one format to a file."""
