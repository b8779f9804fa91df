"""Settings from an instance file, from flags, or from both."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from rulehide.base.atomic import PathLike
from rulehide.base.errors import InputError, nearest, require_choice
from rulehide.base.settings import FAMILIES, PROBLEM_SETTINGS, SETTINGS, Setting, settings_in
from rulehide.data.data import Encoding
from rulehide.data.layouts import layout_named
from rulehide.data.layouts.layout import Layout
from rulehide.data.patterns import Pattern
from rulehide.data.sheet import Sheet
from rulehide.files.instance_keys import read_keys
from rulehide.formats.table_format import TableFile
from rulehide.formats.tables import read_options, read_sheet
from rulehide.formats.text import read_bytes
from rulehide.notation.arguments import keyed_patterns, listed_rules, with_thresholds_apart
from rulehide.problem.problem import Problem
from rulehide.problem.sources import Dataset, as_data


@dataclass
class Settings:
    """The table is read once, when it is first needed."""

    table_path: Path
    values: dict[str, Any]
    """The merged arguments of `Problem` and `read_sheet`."""
    instance_path: Path | None = None
    _sheet: Sheet | None = field(default=None, init=False, repr=False)
    _table: Dataset | None = field(default=None, init=False, repr=False)

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.instance_path, self.table_path) if self.instance_path else (self.table_path,)

    @property
    def layout(self) -> Layout:
        return layout_named(self.values.get("layout"))

    @property
    def family(self) -> str:
        """The family that is given, or else the default for the layout."""
        default = self.layout.default_family("min_confidence" in self.values)
        return require_choice("patterns", self.values.get("patterns", default), FAMILIES)

    @property
    def sensitive(self) -> list[str | Pattern]:
        """The sensitive patterns as they were given, with those that have thresholds."""
        with_thresholds = keyed_patterns("thresholds", self.values.get("thresholds"))
        return [*listed_rules(self.values.get("sensitive")), *(rule for rule, _ in with_thresholds)]

    def guess_layout(self) -> None:
        """Adds what the file's shape suggests, where no setting says otherwise."""
        from rulehide.formats.layout_guess import guess_layout

        if "layout" in self.values and self.layout.is_table:
            return
        options = read_options(**self._only(settings_in("reader")))
        roles = guess_layout(TableFile(self.table_path, read_bytes(self.table_path), options))
        if "layout" not in self.values or self.layout is layout_named(roles.get("layout")):
            self.values = roles | self.values

    def sheet(self) -> Sheet:
        if self._sheet is None:
            roles = Encoding(**self._only(settings_in("columns")))
            self._sheet = read_sheet(self.table_path, **self._only(settings_in("reader")), roles=roles)
        return self._sheet

    def table(self) -> Dataset:
        if self._table is None:
            sheet, rules = self.sheet(), self.sensitive
            with self._naming_the_file():
                encoding = Encoding(**self._only(settings_in("columns")))
                self._table = as_data(sheet, encoding, rules, self.values.get("patterns"))
        return self._table

    def problem(self) -> Problem:
        needs_confidence = self.family != "itemsets"
        if "min_support" not in self.values or (needs_confidence and "min_confidence" not in self.values):
            self.sheet()  # a file that cannot be read is the likelier mistake
            name = "min_support" if "min_support" not in self.values else "min_confidence"
            where = f", or set it under [mining] in {self.instance_path}" if self.instance_path else ""
            other = " If the file holds transactions, give their --layout." * ("layout" not in self.values)
            raise InputError(f"{name} is not given. Use --{name.replace('_', '-')}{where}.{other}")
        table = self.table()
        with self._naming_the_file():
            return Problem(table, **self._only(PROBLEM_SETTINGS))

    def _only(self, settings: tuple[Setting, ...]) -> dict[str, Any]:
        return {s.name: self.values[s.name] for s in settings if s.name in self.values}

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            # A header that is really a row explains most unknown names.
            doubts = [warning for warning in self.sheet().warnings if "no column" in str(error)]
            place = f"{self.instance_path}: " if self.instance_path else ""
            raise InputError("\n".join([f"{place}{error}", *doubts])) from None


def load_settings(path: PathLike, *, data_dir: PathLike | None = None, **overrides: Any) -> Settings:
    """`path` is an instance file (.toml) or a table. An override of None is not given."""
    known = [setting.name for setting in SETTINGS]
    for name in overrides.keys() - set(known):
        raise InputError(f"There is no setting {name!r}. {nearest(name, known)}")
    given = {name: value for name, value in with_thresholds_apart(overrides).items() if value is not None}
    if "sensitive" in given:
        given["sensitive"] = listed_rules(given["sensitive"])  # It is read twice, and may be an iterator.
    path = Path(path)
    if not path.name.lower().endswith((".toml", ".toml.txt", ".toml.gz")):
        return Settings(locate(path, Path(), data_dir) or path, given)
    values = read_keys(path)
    if "path" not in values:
        raise InputError(f'{path} names no table. Add path = "FILE" under [data].')
    written = values.pop("path")
    table_path = locate(Path(written), path.parent, data_dir) or locate(
        Path(PureWindowsPath(written).as_posix()), path.parent, data_dir
    )
    if table_path is None:
        advice = f", nor in {data_dir}." if data_dir else ". Name its folder with --data-dir."
        raise InputError(f"{path}: there is no table at {path.parent / written}{advice}")
    for name in ("bins", "thresholds"):  # These add to the file's own.
        if name in values and isinstance(given.get(name), dict) and given[name]:
            given[name] = values[name] | given[name]
    return Settings(table_path, values | given, path)


def read_instance(path: PathLike, *, data_dir: PathLike | None = None, **overrides: Any) -> Problem:
    return load_settings(path, data_dir=data_dir, **overrides).problem()


def locate(table: Path, base: Path, data_dir: PathLike | None) -> Path | None:
    """At its own path; or in `data_dir`, under the longest end of that path."""
    places = [base / table]
    if data_dir is not None:
        parts = [part for part in table.parts if part not in ("..", table.anchor)]
        places += [Path(data_dir, *parts[at:]) for at in range(len(parts))]
    try:
        return next((place for place in places if place.exists()), None)
    except OSError as error:
        raise InputError(f"Cannot read {table}: {error.strerror}.") from error
