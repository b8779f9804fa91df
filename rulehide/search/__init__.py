"""The methods that find answers and prove bounds, and the session that runs them and verifies their answers.

Names and notes here speak of *rows* for the amount removed. Where items are removed, they count items.
"""
