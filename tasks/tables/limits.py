"""The sizes that an audit accepts."""

from ...kernels.errors import InputError

MOST_BYTES = 1_500_000_000
MOST_ROWS = 5_000_000
MOST_COLUMNS = 1_000
MOST_CELLS = 100_000_000
MOST_LEVELS = 200
MOST_GRADES = 20
MOST_DETECTION_LIMITS = 10
# The learners hold numbers in 32 bits, and add many of them up.
LARGEST_NUMBER = 1e30
FEWEST_ROWS = 100
FEWEST_EVENTS = 20
FEWEST_GROUPS = 20
FEWEST_TIMES = 8


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Pass fewer.")
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise InputError(
            f"The table has {rows:,} rows of {columns:,} columns, and the limits are {MOST_ROWS:,} rows and "
            f"{MOST_CELLS:,} cells. Pass a random sample of the rows."
        )
