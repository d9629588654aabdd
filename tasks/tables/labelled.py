"""Stata, SPSS and SAS files. Their own missing codes are missing, and their value labels come beside."""

from pathlib import Path

from ...kernels.errors import InputError
from ...kernels.labels import level_name
from .limits import check_size
from .names import tidy
from .raw import RawTable, numbered

FORMATS = {
    ".dta": "dta",
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}


def read_labelled(path: Path) -> RawTable:
    """SAS keeps its labels in a catalog, which is taken from beside the file."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{FORMATS[path.suffix.lower()]}")
    catalogs = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    try:
        about = read(path, metadataonly=True)[1]
        check_size(about.number_rows or 0, about.number_columns or 0)
        frame, about = read(path)
        labels = about.variable_value_labels
        if path.suffix.lower() == ".sas7bdat" and (catalog := next(filter(Path.is_file, catalogs), None)):
            formats = pyreadstat.read_sas7bcat(catalog)[1].value_labels
            labels = {name: formats[key] for name, key in about.variable_to_label.items() if key in formats}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Save it again, or as CSV.") from None
    labels = {
        tidy(name): {tidy(level_name(code)): tidy(label) for code, label in own.items()}
        for name, own in labels.items()
    }
    return RawTable(numbered(frame), labels=labels)
