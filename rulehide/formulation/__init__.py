"""The one formulation that every solver gets. models/ has the mathematics, under the same numbers."""
