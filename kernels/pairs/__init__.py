"""Which pairs of features interact: the conditional test, the vote, and each pair's size and shape."""

Pair = tuple[int, int]
"""Two feature indices, the smaller first."""
Names = tuple[str, str]
"""A pair by its features' names."""
