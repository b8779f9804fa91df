"""The loops that tie mining, the formulation, the solvers and the verifier together."""
