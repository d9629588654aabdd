"""Bins on a circle: the exact best arcs for each number of bins, and how many of them the data supports."""
