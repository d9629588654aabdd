"""Ordered grades as a series of yes-or-no questions, and the metrics for ordered forecasts."""
