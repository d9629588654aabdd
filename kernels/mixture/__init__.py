"""The subset mixture: a weighted average of cell means, one partition for each subset of the features."""
