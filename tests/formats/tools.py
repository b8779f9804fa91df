import numpy as np

from rulehide.data.data import Encoding
from rulehide.data.encoding import encode
from rulehide.data.sheet import Column, Sheet
from rulehide.formats.tables import read_sheet
from rulehide.release.contents import Release
from rulehide.release.writing import write_release


def cells(sheet):
    """The header and the rows, as lists of text."""
    columns = [[column.values[code] for code in column.codes] for column in sheet.columns]
    return [sheet.names, *map(list, zip(*columns, strict=True))]


def sheet_of(header, *rows):
    codes = np.arange(len(rows))
    return Sheet(tuple(Column.of(name, texts, codes) for name, *texts in zip(header, *rows, strict=True)))


def table_of(header, *rows, **encoding):
    return encode(sheet_of(header, *rows), Encoding(**encoding))


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_lines(table, kept, path, **options):
    """Releases the lines at these places from 0."""
    write_release(release := Release(table, np.array(kept)), path, **options)
    return release


def released(source, kept, name=None, *, read=None, release_bins=False, **encoding):
    table = encode(read_sheet(source, **(read or {})), Encoding(**encoding))
    path = source.parent / (name or f"out-{source.name}")
    write_lines(table, kept, path, release_bins=release_bins)
    return path, table


def items(table):
    """Each row of D as its conditions and its class."""
    return [
        (
            {
                a.name: a.values[v]
                for a, v in zip(table.attributes, table.distinct[at], strict=True)
                if v >= 0
            },
            table.classes.values[table.labels[at]],
        )
        for at in table.distinct_of_row
    ]
