"""Two inputs with the same kept rows, or items, give the same release: in every format and layout."""

import itertools
import json
import random
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.worksheet.table import Table

import rulehide
from rulehide.data.data import Encoding
from rulehide.data.encoding import encode
from rulehide.formats.tables import read_sheet
from rulehide.release.reading import read_release
from tests.formats.test_layouts import read, release, write_cells
from tests.formats.tools import released, write_lines

NAMES = ["ward", "dose", "outcome"]
WARDS, DOSES, OUTCOMES = ["heart", "lung", "skin", "rare"], ["1.0", "1.00", "2.50", "7", "1", "2.5"], "zyx"


def as_text(path, rows):
    path.write_text("".join(",".join(row) + "\n" for row in [NAMES, *rows]))


def as_arff(path, rows):
    header = "@relation r\n@attribute ward {heart,lung,rare,skin}\n@attribute dose numeric\n"
    lines = "".join(f"{','.join(row)} % from {row[0]}\n" for row in rows)
    path.write_text(f"{header}@attribute outcome string\n@data\n{lines}")


def as_workbook(path, rows):
    """Everything beside the cells tells of every row."""
    book, secret = openpyxl.Workbook(), " ".join(map("".join, rows))
    for row in [NAMES, *([ward, float(dose), outcome] for ward, dose, outcome in rows)]:
        book.active.append(row)
    for ward, dose, _ in book.active.iter_rows(min_row=2):
        dose.number_format = f'0.0 "{ward.value}"'
        ward.comment = openpyxl.comments.Comment(secret, "")
    book.active.append(["Ergebnis", sum(float(row[1]) for row in rows), len(rows)])
    book.active.add_table(Table(displayName="T", ref=f"A1:C{len(rows) + 2}", totalsRowCount=1))
    book.defined_names["all"] = openpyxl.workbook.defined_name.DefinedName("all", attr_text=f'"{secret}"')
    book.properties.title = book.create_sheet("notes")["A1"].value = secret
    book.save(path)


def as_frame(rows):
    frame = pd.DataFrame(rows, columns=NAMES).astype({"dose": float, "outcome": "category"})
    return frame.assign(ward=pd.Categorical(frame["ward"], frame["ward"].unique()))


def as_pandas(path, rows):
    frame = as_frame(rows)
    frame.attrs["rows"] = rows
    frame.to_parquet(path, row_group_size=3)


def as_arrow(path, rows):
    arrays = [pa.array(column).dictionary_encode() for column in zip(*rows, strict=True)]
    fields = [pa.field(name, arrays[0].type, metadata={"rows": str(rows)}) for name in NAMES]
    pq.write_table(pa.table(arrays, pa.schema(fields, {"rows": str(rows)})), path)


def as_report(path, rows):
    """Numbered, with a title that counts the rows, a blank line after every third, and totals."""
    lines = [f"{len(rows)} patients", "", ",".join(["no", *NAMES])]
    for at, row in enumerate(rows, 1):
        lines += [",".join([f"P{at:03}", *row]), *[""] * (at % 3 == 0)]
    path.write_text("\n".join([*lines, f"Total,all,{sum(float(row[1]) for row in rows)},{len(rows)}"]))


def met(rows, at):
    return list(dict.fromkeys(row[at] for row in rows))


def as_exported_arff(path, rows, keel=False):
    """Its lists follow the order of the rows, and KEEL's range their least and greatest."""
    doses = sorted(float(row[1]) for row in rows)
    kinds = [f"{{{', '.join(met(rows, 0))}}}", f"real [{doses[0]}, {doses[-1]}]" if keel else "real"]
    kinds.append(f"{{{', '.join(met(rows, 2))}}}")
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(NAMES, kinds, strict=True))
    header += "@inputs ward, dose\n@outputs outcome\n" if keel else ""
    lines = "".join(f"% row {at}\n{', '.join(row)}\n" for at, row in enumerate(rows))
    path.write_text(f"% {len(rows)} rows\n@relation r % of {len(rows)}\n{header}@data\n{lines}")


def as_orange(path, rows):
    top = [NAMES, [" ".join([*met(rows, 0), "other"]), "continuous", "discrete"], ["", "", "class"]]
    path.write_text("".join("\t".join(row) + "\n" for row in [*top, *rows]))


def as_r(path, rows):
    lines = [f'"{at}" "{ward}" {dose} "{outcome}"' for at, (ward, dose, outcome) in enumerate(rows, 1)]
    path.write_text("\n".join(['"ward" "dose" "outcome"', *lines, ""]))


def as_ledger(path, rows):
    """With pandas' index, and a running total of the doses."""
    frame = pd.DataFrame(rows, columns=NAMES)
    frame.insert(1, "so_far", frame["dose"].astype(float).cumsum())
    frame.to_csv(path)


def as_indexed(path, rows):
    as_frame(rows).set_axis(pd.RangeIndex(0, 10 * len(rows), 10, name="case")).to_parquet(path)


SOURCES = {
    "report.csv": as_report,
    "exported.arff": as_exported_arff,
    "keel.dat": lambda path, rows: as_exported_arff(path, rows, keel=True),
    "orange.tab": as_orange,
    "r.txt": as_r,
    "ledger.csv": as_ledger,
    "indexed.parquet": as_indexed,
    "t.csv": as_text,
    "t.jsonl": lambda path, rows: as_frame(rows).to_json(path, orient="records", lines=True),
    "t.arff": as_arff,
    "t.xlsx": as_workbook,
    "t.parquet": as_pandas,
    "t.pq": as_arrow,
}


def twins(seed):
    """Tables with the same kept rows, and those rows' positions. Only the removed rows differ."""
    rng = random.Random(seed)
    kept = [[rng.choice(WARDS[:3]), rng.choice(DOSES[:4]), rng.choice(OUTCOMES[:2])] for _ in range(7)]
    yield kept, range(7)
    yield [["rare", "1", "x"], [*kept[-1]], *kept], range(2, 9)
    at = rng.randrange(8)
    other = [rng.choice(WARDS), rng.choice(DOSES), rng.choice(OUTCOMES)]
    yield [*kept[:at], other, *kept[at:]], np.delete(np.arange(8), at)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("seed", range(3))
def test_tables_that_differ_in_removed_rows_give_the_same_bytes(tmp_path, source, seed):
    found, extensions = {}, {source.partition(".")[2], "csv", "tsv.gz", "arff", "xlsx", "parquet", "jsonl"}
    for rows, kept in twins(seed):
        SOURCES[source](tmp_path / source, rows)
        sheet = read_sheet(tmp_path / source)
        for name, drop in itertools.product(extensions, [[], ["outcome"]]):
            write_lines(encode(sheet, Encoding(drop=drop)), np.array(kept), tmp_path / f"o.{name}")
            data = (tmp_path / f"o.{name}").read_bytes()
            assert found.setdefault((name, *drop), data) == data, name


def test_the_number_of_the_sources_categories_is_not_released(tmp_path):
    found = set()
    for count in (2, 200):
        pd.DataFrame({"a": pd.Categorical(map(str, range(count))), "c": "x"}).to_parquet(
            tmp_path / "t.parquet"
        )
        found.add(released(tmp_path / "t.parquet", [0, 1])[0].read_bytes())
    assert len(found) == 1


def test_a_released_frame_has_the_kept_rows_categories_alone():
    found = []
    for rows, kept in twins(0):
        frame = as_frame(rows)
        frame["grade"] = pd.Categorical(frame["outcome"], list(OUTCOMES), ordered=True)
        frame.index = pd.MultiIndex.from_arrays(
            [frame["ward"], frame["outcome"].astype(str)], names=["w", "o"]
        )
        problem = rulehide.Problem(frame, min_support=1, min_confidence=1)
        found.append(rulehide.evaluate(problem, ~np.isin(np.arange(len(rows)), kept)).released)
        pd.testing.assert_frame_equal(found[-1], found[0])
        assert str(found[-1].index.levels) == str(found[0].index.levels)
        assert list(frame["ward"].cat.categories) == list(dict.fromkeys(row[0] for row in rows))
    assert list(found[1]["grade"].cat.categories) == ["z", "y"]


def write_spmf(path, baskets):
    names = sorted({item for basket in baskets for item in basket})
    labels = "".join(f"@ITEM={ord(name)}={name}\n" for name in names)
    lines = "".join(" ".join(str(ord(item)) for item in basket) + "\n" for basket in baskets)
    path.write_text(f"# {len(baskets)} baskets\n{labels}{lines}")


def items_of(baskets):
    return sorted({item for basket in baskets for item in basket})


def write_sparse(path, baskets):
    names = items_of(baskets)
    top = "".join(f"@attribute {name} {{0,1}}\n" for name in names)
    rows = "".join("{" + ", ".join(f"{names.index(i)} 1" for i in sorted(b)) + "}\n" for b in baskets)
    path.write_text(f"@relation r\n{top}@data\n{rows}")


def flags_frame(baskets):
    return pd.DataFrame({name: [name in basket for basket in baskets] for name in items_of(baskets)})


def pairs_frame(baskets):
    """A till's export. Every column but the product tells of the lines that went."""
    lines = [(5001 + n, item) for n, basket in enumerate(baskets) for item in basket]
    return pd.DataFrame(lines, columns=["k", "p"]).assign(entry=range(len(lines)))


def cells_frame(baskets):
    """Padded to the longest basket."""
    width = max(map(len, baskets))
    frame = pd.DataFrame([[*basket, *[None] * (width - len(basket))] for basket in baskets]).add_prefix(
        "item "
    )
    return frame.set_axis([f"T{at + 1}" for at in frame.index]).rename_axis("k")


def write_arff_cells(path, baskets):
    frame = cells_frame(baskets).reset_index()
    top = "".join(f"@attribute '{name}' {{{','.join(frame[name].dropna().unique())}}}\n" for name in frame)
    rows = "".join(",".join("?" if pd.isna(v) else f"'{v}'" for v in row) + "\n" for row in frame.to_numpy())
    path.write_text(f"@relation r\n{top}@data\n{rows}")


def write_spmf_as_converted(path, baskets):
    """Each label stands above the first basket with its item, and a comment counts the baskets so far."""
    lines, named = ["@CONVERTED_FROM_ARFF"], set()
    for at, basket in enumerate(baskets):
        lines += [f"@ITEM={ord(item)}={item}" for item in basket if item not in named]
        lines += [f"% {at} so far", " ".join(str(ord(item)) for item in basket)]
        named.update(basket)
    path.write_text("\n".join([*lines, ""]))


def write_orange(path, baskets):
    """An item's count follows from its name. Each line has a comment that lists it."""
    cells = {"a": "a=3", "b": "b=2", "d": "d=1.5"}
    path.write_text("".join(f"# {b}\n" + ", ".join(cells.get(i, i) for i in b) + "\n" for b in baskets))


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_joined(path, baskets, form, separator):
    lines = (f"{at}{form.format(separator.join(basket))}\n" for at, basket in enumerate(baskets, 100))
    path.write_text("k,b\n" * form.startswith(",") + "".join(lines))


def write_with_returns(path, baskets):
    """Every basket's last item comes back, on a receipt of its own and on the same one."""
    lines = ["k,p,quantity"]
    for at, basket in enumerate(baskets, 100):
        lines += [*(f"{at},{item},2" for item in basket), f"{at},{basket[-1]},-1", f"C{at},{basket[-1]},-1"]
    path.write_text("\n".join([*lines, ""]))


def pivot_frame(baskets):
    frame = flags_frame(baskets) * [ord(name) - 96.0 for name in items_of(baskets)]
    return frame.set_axis(pd.RangeIndex(700, 700 + len(baskets), name="InvoiceNo"))


def as_json_lines(frame, path):
    frame.to_json(path, orient="records", lines=True)


PAIRS = "--layout pairs --id k --item p"
BASKET_SOURCES = {
    "b.csv": ("", lambda path, baskets: path.write_text("".join(",".join(b) + "\n" for b in baskets))),
    "padded.csv": ("", lambda path, baskets: cells_frame(baskets).to_csv(path, header=False, index=False)),
    "cells.csv": ("--id k", lambda path, baskets: cells_frame(baskets).to_csv(path)),
    "cells.xlsx": ("--id k", lambda path, baskets: cells_frame(baskets).to_excel(path)),
    "cells.parquet": ("--id k", lambda path, baskets: cells_frame(baskets).reset_index().to_parquet(path)),
    "cells.arff": ("--id k", write_arff_cells),
    "b.txt": ("", write_spmf),
    "b.xlsx": ("", write_cells),
    "b.parquet": ("", lambda path, baskets: pd.DataFrame({"b": baskets}).to_parquet(path)),
    "l.csv": ("--item b", lambda path, baskets: pd.DataFrame({"b": baskets}).to_csv(path)),
    "p.csv": (PAIRS, lambda path, baskets: pairs_frame(baskets).to_csv(path)),
    "p.xlsx": (PAIRS, lambda path, baskets: pairs_frame(baskets).to_excel(path, index=False)),
    "p.parquet": (PAIRS, lambda path, baskets: pairs_frame(baskets).to_parquet(path)),
    "f.csv": ("--layout flags", lambda path, baskets: flags_frame(baskets).to_csv(path)),
    "f.arff": ("--layout flags", write_sparse),
    "f.xlsx": ("--layout flags", lambda path, baskets: flags_frame(baskets).to_excel(path, index=False)),
    "f.parquet": ("--layout flags", lambda path, baskets: flags_frame(baskets).to_parquet(path)),
    "b.jsonl": ("--id k", lambda path, b: write_records(path, ({"k": k, "b": i} for k, i in enumerate(b)))),
    "cells.jsonl": ("--id k", lambda path, baskets: as_json_lines(cells_frame(baskets).reset_index(), path)),
    "p.jsonl": (PAIRS, lambda path, baskets: as_json_lines(pairs_frame(baskets), path)),
    "f.jsonl": ("--layout flags", lambda path, baskets: as_json_lines(flags_frame(baskets), path)),
    "b.basket": ("", write_orange),
    "converted.txt": ("", write_spmf_as_converted),
    "pivot.csv": ("--layout flags", lambda path, baskets: pivot_frame(baskets).to_csv(path)),
    "single.csv": (
        "--layout pairs --columns k,p --id k --item p",
        lambda path, baskets: pairs_frame(baskets)[["k", "p"]].to_csv(path, header=False, index=False),
    ),
    "copy.tsv": ("--columns k,b --id k --item b", partial(write_joined, form="\t{{{}}}", separator=",")),
    "joined.csv": ("--id k --item b", partial(write_joined, form=",{}", separator=";")),
    "spaces.csv": ("--id k --item b", partial(write_joined, form=",{}", separator=" ")),
    "numbered.txt": ("--no-header --id A1", partial(write_joined, form="\t{}", separator="\t")),
    "returns.csv": (PAIRS, write_with_returns),
}


def basket_twins(seed, remove):
    """Sources of the same kept baskets, and the rows or the items that each loses."""
    rng = random.Random(seed)
    kept = [["a", "c", "d"], ["e"], *(rng.sample("acde", rng.randint(1, 3)) for _ in range(6))]
    at = rng.randrange(len(kept))
    if remove == "rows":
        yield kept, [], {}
        yield [list("bacdez"), *kept, ["z"]], [1, len(kept) + 2], {}
        yield [*kept[:at], ["b", "c"], *kept[at:]], [at + 1], {}
    else:
        yield kept, [], {1: ""}
        yield [["z", "a", "b", "c", "d"], ["a", "e"], *kept[2:]], [], {1: "zb", 2: "a"}
        yield [*kept[:at], [*kept[at], "b"], *kept[at + 1 :]], [], {at + 1: "b"}


@pytest.mark.parametrize("source", BASKET_SOURCES)
@pytest.mark.parametrize("remove", ["rows", "items"])
@pytest.mark.parametrize("seed", range(2))
def test_transactions_that_differ_in_what_is_removed_give_the_same_bytes(tmp_path, source, remove, seed):
    (flags, write), found = BASKET_SOURCES[source], {}
    for baskets, rows, items in basket_twins(seed, remove):
        write(tmp_path / source, baskets)
        table = read(tmp_path / source, f"--layout baskets {flags}").table
        for extension in {source.partition(".")[2], "tsv", "parquet", "jsonl"}:
            # A return's own receipt keeps its number.
            numbers = dict(enumerate(table.row_numbers.tolist(), 1))
            edits = [numbers[row] for row in rows], {numbers[row]: own for row, own in items.items()}
            made = release(table, tmp_path / f"o.{extension}", *edits)
            data = (tmp_path / f"o.{extension}").read_bytes()
            assert found.setdefault(extension, data) == data, extension
        # Only SPMF's numbers can still show that there was another item.
        assert bool(made.traces) == (
            source in ("b.txt", "converted.txt") and items_of(baskets) != list("acde")
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", BASKET_SOURCES)
def test_a_release_with_emptied_transactions_is_written_and_verifies(tmp_path, source):
    flags, write = BASKET_SOURCES[source]
    write(tmp_path / source, [["a"], ["a", "c"], ["c", "d", "e"], ["c", "e"], ["a"]])
    settings = {"sensitive": "{a}", "remove": "items", "may_empty": True}
    problem = read(tmp_path / source, f"--layout baskets {flags}", **settings)
    answer = rulehide.evaluate(problem, removed_items={int(r): ["a"] for r in problem.supporters("{a}")[::2]})
    answer.write_release(out := tmp_path / f"out.{source.partition('.')[2]}")
    checked = rulehide.evaluate(problem, released=read_release(out, problem.table, "items"))
    if source == "b.xlsx":  # With no id, a workbook's empty row cannot be told from none.
        assert checked.faults == ("The release has 3 of the 5 transactions, but all must stay.",)
    else:
        assert (checked.faults, checked.removed_items) == ((), answer.removed_items)
