"""Checking a frozen model on new rows."""
