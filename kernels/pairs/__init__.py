"""Which pairs of features interact: the conditional test, the vote, and each pair's size and shape."""

Names = tuple[str, str]
"""A pair by its features' names."""
