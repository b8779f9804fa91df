"""Parquet. A release keeps each column's type, and pandas' dtypes and named index."""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from rulehide.base.arrays import Lists
from rulehide.base.errors import InputError
from rulehide.data.origin import Origin, ReadOptions
from rulehide.data.sheet import MISSING, Column, Sheet, cell_text, require_size, text_column
from rulehide.formats.arrow_block import numbers_in
from rulehide.formats.heading import given_names
from rulehide.formats.table_format import Output, TableFile, TableFormat, extension_of

UNNAMED_INDEX = "__index_level_"


@dataclass(frozen=True, eq=False, kw_only=True)
class ParquetOrigin(Origin):
    fields: dict[str, Any]
    arrays: dict[str, Any]
    """Each column as pyarrow read it."""
    pandas: dict[str, Any]
    """What pandas noted about the dtypes and the index, if it wrote the file."""


def read_parquet(file: TableFile) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet

    try:
        reader = pyarrow.parquet.ParquetFile(pa.BufferReader(file.data))
        require_size(file.name, reader.metadata.num_rows, len(reader.schema_arrow))
        table = reader.read()
        pandas = table.schema.pandas_metadata or {}
        # An unnamed index is no attribute, and shows which rows went.
        table = table.select(
            [at for at, n in enumerate(table.column_names) if not n.startswith(UNNAMED_INDEX)]
        )
        names = [name.strip() for name in table.column_names]
        options = file.options
        if options.names_given and sorted(names) != sorted(given := given_names(names, options, file.name)):
            names = given
        implied = {n: labels for n, labels in _named_ranges(pandas, len(table)).items() if n not in names}
        for name, labels in implied.items():
            table = table.append_column(name, pa.array(labels))
        names += implied
        fields = dict(zip(names, table.schema, strict=True))
        columns = tuple(
            arrow_column(file, *each) for each in zip(names, table.schema, table.columns, strict=True)
        )
    except InputError:
        raise
    except (pa.ArrowException, OSError, OverflowError, ValueError) as error:
        raise InputError(f"Cannot read {file.name} as Parquet: {error}") from error
    index = [*pandas.get("index_columns", ()), *implied]
    arrays = dict(zip(names, table.columns, strict=True))
    return Sheet(
        columns,
        file.name,
        ParquetOrigin(
            path=file.path.absolute(), options=options, fields=fields, arrays=arrays, pandas=pandas
        ),
        row_labels=tuple(name for name, field in fields.items() if field.name in index),
        nested=tuple(name for name, field in fields.items() if _is_nested(field)),
        implied=tuple(implied),
    )


def write_parquet(output: Output, origin: ParquetOrigin | None, file: BinaryIO) -> ReadOptions:
    import pyarrow as pa
    import pyarrow.parquet

    fields, arrays, typed = [], [], []
    for column in output.columns:
        output.deadline.check()
        if column.lists is not None:
            arrays.append(_lists(output, column, origin))
            fields.append(pa.field(column.name, arrays[-1].type))
            typed += [column.name] * bool(origin)
        elif origin and (rows := output.source_rows(column)) is not None:
            arrays.append(_taken(origin.arrays[column.name], rows, is_from_pandas=bool(origin.pandas)))
            source = origin.fields[column.name]
            if column.name not in output.edits and _was_widened(origin.arrays[column.name], arrays[-1]):
                arrays[-1] = arrays[-1].cast(pa.int64())
            # Other notes on a column can list its values, as those of polars do.
            own = {k: v for k, v in (source.metadata or {}).items() if k.startswith(b"ARROW:extension:")}
            fields.append(pa.field(column.name, arrays[-1].type, source.nullable, own or None))
            typed.append(column.name)
        else:
            kept = column.take(output.rows)
            texts = [None if value in ("", column.null) else value for value in kept.values]
            arrays.append(pa.array(texts, pa.string()).take(kept.codes))
            if origin and (
                column.name in output.edits or (column in output.replaced and column.counts_from_one)
            ):
                with suppress(pa.ArrowException):  # An item that moved up may not fit the column's type.
                    arrays[-1] = arrays[-1].cast(origin.fields[column.name].type)
                    typed.append(column.name)
            fields.append(pa.field(column.name, arrays[-1].type))
    schema = pa.schema(fields)
    if origin and origin.pandas:
        schema = schema.with_metadata({"pandas": _pandas_notes(output, origin, typed, schema)})
    pyarrow.parquet.write_table(pa.Table.from_arrays(arrays, schema=schema).combine_chunks(), file)
    return ReadOptions()


def _was_widened(source: Any, kept: Any) -> bool:
    """Whether a column holds floats only for the sake of a fraction or a missing cell in a removed row."""
    import pyarrow as pa

    def are_whole(array: Any) -> bool:
        try:
            return bool(array.cast(pa.int64()).null_count == 0)
        except pa.ArrowException:
            return False

    return pa.types.is_floating(source.type) and are_whole(kept) and not are_whole(source)


def _lists(output: Output, column: Column, origin: ParquetOrigin | None) -> Any:
    """Items keep the type that they had in a Parquet source."""
    import pyarrow as pa

    kept = column.take(output.rows)
    assert kept.lists is not None
    starts, members = kept.lists
    if origin is None:
        return pa.ListArray.from_arrays(
            starts, pa.array([v or None for v in kept.values], pa.string()).take(members)
        )
    source, array = output.like.column(column.name), origin.arrays[column.name].combine_chunks()
    assert source.lists is not None
    examples = dict(zip(source.values, np.unique(source.lists.members, return_index=True)[1], strict=True))
    places = np.array([examples[value] for value in kept.values], dtype=np.int64)[members]
    items = _taken(pa.chunked_array([array.flatten()]), places, is_from_pandas=False)
    return type(array).from_arrays(
        starts, pa.chunked_array(items if hasattr(items, "chunks") else [items]).combine_chunks()
    )


def _named_ranges(pandas: dict[str, Any], rows: int) -> dict[str, Any]:
    """pandas stores an index of evenly spaced numbers as a range in its notes, and not as a column."""
    ranges = {
        str(index["name"]).strip(): range(index["start"], index["stop"], index["step"])
        for index in pandas.get("index_columns", ())
        if isinstance(index, dict) and index.get("name") is not None
    }
    return {name: np.arange(r.start, r.stop, r.step) for name, r in ranges.items() if len(r) == rows}


def _pandas_notes(output: Output, origin: ParquetOrigin, typed: list[str], schema: Any) -> str:
    """The source's notes on the released columns, and none that tells of the removed rows."""
    described = {entry.get("field_name"): entry for entry in origin.pandas.get("columns", ())}
    entries = []
    for name in output.names:
        entry = {"pandas_type": "unicode", "numpy_type": "object", "metadata": None}
        if name in typed:
            entry = described.get(origin.fields[name].name, {**entry, "pandas_type": "object"})
        if str(schema.field(name).type) == "int64" and str(entry.get("pandas_type")).startswith("float"):
            is_nullable = str(entry.get("numpy_type")).startswith("Float")
            entry = {**entry, "pandas_type": "int64", "numpy_type": "Int64" if is_nullable else "int64"}
        details = entry.get("metadata")
        if isinstance(details, dict):
            details = {key: value for key, value in details.items() if key != "num_categories"}
        if codes := getattr(schema.field(name).type, "index_type", None):
            entry = {**entry, "numpy_type": str(codes)}
        entries.append({**entry, "name": name, "field_name": name, "metadata": details})
    is_renamed = any(origin.fields[name].name != name for name in typed)
    return json.dumps(
        {
            "index_columns": [name for name in output.like.row_labels if name in output.names],
            "column_indexes": [] if is_renamed else origin.pandas.get("column_indexes", []),
            "columns": entries,
            "pandas_version": origin.pandas.get("pandas_version"),
        }
    )


def arrow_column(file: TableFile, name: str, field: Any, array: Any) -> Column:
    import pyarrow as pa
    import pyarrow.compute

    file.deadline.check()
    if _is_pandas_type(field):
        import pandas as pd

        return text_column(
            name, pd.read_parquet(io.BytesIO(file.data), columns=[field.name]).reset_index()[field.name]
        )
    if file.options.holds_items and _is_list(field):
        items = arrow_column(
            file, name, array.type.value_field, pa.chunked_array([array.combine_chunks().flatten()])
        )
        sizes = numbers_in(pyarrow.compute.list_value_length(array).combine_chunks())
        return Column.of_lists(name, items.values, Lists(np.append(0, np.cumsum(sizes)), items.codes))
    if _is_nested(field) or pa.types.is_null(array.type):
        return Column(name, ("",), np.zeros(len(array), dtype=np.int32), null="")
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    encoded = _plain(array).dictionary_encode().combine_chunks()
    distinct = encoded.dictionary
    if isinstance(array.type, pa.BaseExtensionType):
        distinct = array.type.wrap_array(distinct.cast(array.type.storage_type))
    values = distinct.to_pylist()
    if pa.types.is_float32(array.type) or pa.types.is_float16(array.type):
        values = map(array.type.to_pandas_dtype(), values)
    codes = numbers_in(encoded.indices, MISSING)
    return Column.of(name, map(cell_text, values), codes, null="")


def _is_pandas_type(field: Any) -> bool:
    """Whether it holds periods or intervals, which only pandas can spell."""
    noted = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    return str(getattr(field.type, "extension_name", noted)).startswith("pandas.")


def _is_nested(field: Any) -> bool:
    import pyarrow as pa

    return pa.types.is_nested(getattr(field.type, "storage_type", field.type)) and not _is_pandas_type(field)


def _is_list(field: Any) -> bool:
    """Whether each cell is a list of single values."""
    import pyarrow as pa

    is_list = pa.types.is_list(field.type) or pa.types.is_large_list(field.type)
    return is_list and not _is_nested(field.type.value_field)


def _plain(array: Any) -> Any:
    """The same cells in a type that all of pyarrow's functions take."""
    import pyarrow as pa

    if isinstance(array.type, pa.BaseExtensionType):
        array = pa.chunked_array([chunk.storage for chunk in array.chunks], array.type.storage_type)
    wider = {
        pa.string_view(): pa.large_string(),
        pa.binary_view(): pa.large_binary(),
        pa.float16(): pa.float32(),
    }
    return array.cast(wider[array.type]) if array.type in wider else array


def _taken(array: Any, rows: Any, is_from_pandas: bool) -> Any:
    import pyarrow as pa
    import pyarrow.compute

    kind, taken = array.type, _plain(array).take(rows)
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(taken.cast(kind.storage_type))
    if not pa.types.is_dictionary(kind):
        return taken.cast(kind)
    # A category that only removed rows had must not stay behind in the file's dictionary.
    taken = taken.combine_chunks()
    used = taken.indices.drop_null().unique().sort()
    if not kind.ordered:
        # The source may list them as its rows first had them.
        used = used.take(pyarrow.compute.array_sort_indices(taken.dictionary.take(used)))
    # pandas takes the narrowest codes that hold all of the source's categories.
    narrowest = pa.from_numpy_dtype(np.min_scalar_type(-len(used) - 2))
    indices = pyarrow.compute.index_in(taken.indices, used).cast(
        narrowest if is_from_pandas else kind.index_type
    )
    return pa.DictionaryArray.from_arrays(indices, taken.dictionary.take(used), ordered=kind.ordered)


def _recognises(file: TableFile) -> bool:
    return extension_of(file.path) == ".parquet" or (file.data[:4] == file.data[-4:] == b"PAR1")


PARQUET = TableFormat(
    "Parquet",
    (".parquet", ".pq"),
    ParquetOrigin,
    recognises=_recognises,
    read=read_parquet,
    write=write_parquet,
    seconds_per_cell=3e-7,
    holds_lists=True,
    forbidden=r"[\ud800-\udfff]",
)
