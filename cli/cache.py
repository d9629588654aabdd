"""`holdsup cache`."""

from typing import Annotated

import typer


def command(
    clear: Annotated[bool, typer.Option("--clear", help="Remove all but what a running audit uses.")] = False,
    storage: Annotated[
        str | None,
        typer.Option(help="A study's `storage`, in place of the home's cache.", show_default=False),
    ] = None,
) -> None:
    """Show the size of the cache, or clear it."""
    from ..tasks.cache import size as cache_size
    from ..tasks.cache import store

    store.check_storage(storage)
    where, cap = storage or store.storage(), cache_size.cap()
    if clear:
        print(f"Freed {cache_size.shrink(where, 0) / 1e6:,.1f} MB.")
    sizes = cache_size.files(where)
    print(f"{where} holds {len(sizes):,} files, {sum(sizes.values()) / 1e6:,.1f} MB in all.")
    print(f"The cap is {cap / 1e9:g} GB. HOLDSUP_CACHE_GB sets it.")
