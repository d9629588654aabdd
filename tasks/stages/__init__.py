"""The cached units of work of each stage."""
