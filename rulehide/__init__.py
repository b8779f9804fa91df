"""Hide sensitive class-association rules by removing rows, with proved optimal side effects."""

__version__ = "0.1.0"
