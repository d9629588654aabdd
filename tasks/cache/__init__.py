"""Results and samples kept by content, so that no task is computed twice."""
