"""A saved model outside Python: as look-up tables, and as SQL."""
