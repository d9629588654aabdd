"""Units of work, and the plumbing that runs, caches and records them."""
