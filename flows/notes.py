"""What a stage tells the reader about the rows that it left out."""


def sampled(work: str, used: int, rows: int, which: str = "rows") -> list[str]:
    """A sentence that begins with `work`, such as "The gains use", or none if all rows were used."""
    return [f"{work} a random {used:,} of the {rows:,} {which}."] if used < rows else []
