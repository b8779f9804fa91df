"""Patterns as text, and as Python holds them."""
