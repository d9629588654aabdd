"""From a fit to a verdict: tests, intervals, challenges, gains, multiplicity and status."""
