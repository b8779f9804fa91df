"""The core search, which proves the bound and logs its proof. models/cores.md describes it.

method.py is the algorithm, and schedule.py shares out its effort. oracle.py answers its questions, with the
kernels in cdcl.py and simplex.py, or else with whole_rows.py. proof_log.py and hitting_proof.py turn the
oracle's clauses into a certificate.
"""
