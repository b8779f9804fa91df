"""How a sheet was read from its file, so that a release can be written and read in the same manner."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path


@dataclass(frozen=True)
class ReadOptions:
    columns: tuple[str, ...] | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    worksheet: str | int | None = None
    other_columns: tuple[tuple[str, ...], ...] = ()
    """The names to use if the file has so many columns instead, since a release may lack some."""
    known_names: tuple[str, ...] | None = None
    """The source's names, by which a release's header is told from notes however few rows are left."""
    holds_items: bool = False
    """Whether the file holds transactions. A cell may then hold a list."""
    is_ragged: bool = False
    """Whether the lines may differ in length, and so need no header."""
    keeps_empty_lines: bool = False
    """Whether a line of empty cells can be a row."""
    ids: tuple[str, ...] = ()
    item: str | None = None
    carried: tuple[str, ...] = ()
    """The id, ignored and dropped columns. Among baskets, every other cell is an item."""
    may_lack: tuple[str, ...] = ()
    """Those of them that a release need not have."""
    may_have_spaced_lists: bool = True
    """False for the release of baskets whose names may hold spaces."""
    has_counts: bool | None = None
    """Whether `beer=2` is Orange's count of an item. By default the file shows it."""

    @property
    def names_given(self) -> bool:
        return self.columns is not None

    @property
    def is_header_unknown(self) -> bool:
        return self.header is None and not self.names_given

    @property
    def has_bare_baskets(self) -> bool:
        """Whether the lines are baskets with no header. To name an id or item column is to imply one."""
        if not self.is_ragged or self.header:
            return False
        return not (self.is_header_unknown and (self.ids or self.item is not None))

    def with_header_settled(self) -> "ReadOptions":
        """For transactions, the cells cannot decide: items that are numbers make a header look like data."""
        if self.has_bare_baskets:
            return replace(self, header=False)
        return replace(self, header=True) if self.holds_items and self.is_header_unknown else self


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """What every reader remembers. Each format's subclass adds what its own writer needs."""

    path: Path | None = None
    """None if the sheet came from no file."""
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None
    has_header: bool = True
    unnamed: frozenset[str] = frozenset()
    """The names that were made up for the empty cells of a header."""
    item_labels: Mapping[str, str] = field(default_factory=dict)
    """The name of each item, where the lines hold numbers in their place."""
    declared_values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values that the file lists for each column, apart from its rows."""

    @property
    def codec(self) -> str:
        return "utf-8"

    @property
    def has_gaps(self) -> bool:
        """Whether blank lines or comments stand among the rows."""
        return False
