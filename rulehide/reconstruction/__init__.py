"""Hiding by rebuilding the table, after Katsarou, Gkoulalas-Divanis and Verykios."""
