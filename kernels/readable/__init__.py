"""From verdicts to a model that can be read, saved and set beside a black box."""
