"""Where a feature acts differently: a model's partitions, and the outcome's evidence on them."""
