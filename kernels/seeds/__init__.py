"""Is a score luck? Its spread over seeds, its sampling error, and which configuration wins."""
