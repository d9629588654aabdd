"""Models of the outcome: terms, the one fit, and the rich model that findings are tested in."""
