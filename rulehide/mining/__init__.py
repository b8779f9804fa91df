"""The miners that the search relies on. The verifier has its own."""
