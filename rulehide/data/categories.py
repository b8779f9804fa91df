"""A released DataFrame's categories."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def without_unused_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Categories and index levels would name a removed row's value, or tell of it by their order."""
    import pandas as pd

    def own(values: Any) -> Any:
        if not isinstance(values.dtype, pd.CategoricalDtype):
            return values
        used = values.array.remove_unused_categories()
        return used if used.ordered else used.reorder_categories(pd.Categorical(used.categories).categories)

    frame, index = frame.copy(deep=False), frame.index
    for at, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(at, own(frame.iloc[:, at]))
    if isinstance(index, pd.MultiIndex):
        levels = [own(index.get_level_values(at)) for at in range(index.nlevels)]
        frame.index = pd.MultiIndex.from_arrays(levels, names=index.names)
    elif isinstance(index, pd.CategoricalIndex):
        frame.index = pd.CategoricalIndex(own(index), name=index.name)
    return frame
