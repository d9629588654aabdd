"""A scorecard: coarse classes and whole points, for a binary target."""
