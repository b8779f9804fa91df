"""Solves the program by its cores: small sets of cost terms that cannot all be zero. See models/cores.md."""
