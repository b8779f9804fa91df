"""The names that select a solver, a warm start or a technique."""

HEURISTICS = ("lsa", "nlsa", "tr-a", "tr-s")
BASELINES = ("max-accuracy", "max-min", "bba", "sif-idf", "fhsar", "sga2dt", "pso2dt")
WARM_STARTS = ("best", *HEURISTICS, "bba", "none")
BACKENDS = ("cpsat", "cbc", "highs")
EXACT_SOLVERS = ("auto", *BACKENDS, "exhaustive")
OWN_SOLVERS = (*EXACT_SOLVERS, "local-search")
"""The others are published heuristics, whose answers are left as they give them."""
SOLVERS = (
    *OWN_SOLVERS,
    "natwichai",
    *(f"{name}-removal" for name in HEURISTICS),
    *BASELINES,
)
RANDOMISED = ("sga2dt", "pso2dt", "max-accuracy", "nlsa-removal", "local-search")
"""The solvers whose cost depends on the seed."""
TECHNIQUES = (
    "cores",
    "small-lemmas",
    "rounding",
    "lazy-ghosts",
    "merging",
    "tight-bounds",
    "relaxed-counts",
    "enumeration",
    "local-search",
)
