"""The version, where inner layers can read it without importing the package above them."""

__version__ = "0.4.0"
