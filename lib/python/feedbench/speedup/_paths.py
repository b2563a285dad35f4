"""Works out which file a data set will open for an index, from the lists and tables that it holds."""

import bisect
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_MOST_FIELDS = 32
_USUAL_ENDINGS = ("", ".jpg", ".jpeg", ".png")

Column = Callable[[int], Any]


class Pattern(NamedTuple):
    before: str
    column: Column
    after: str

    def path(self, index: int) -> str:
        return f"{self.before}{self.column(index)}{self.after}"


def innermost(dataset: Any, index: Any) -> tuple[Any, int]:
    """Through Subsets and ConcatDatasets."""
    data = sys.modules["torch.utils.data"]
    while True:
        if isinstance(dataset, data.Subset):
            dataset, index = dataset.dataset, dataset.indices[index]
        elif isinstance(dataset, data.ConcatDataset):
            part = bisect.bisect_right(dataset.cumulative_sizes, index)
            dataset, index = dataset.datasets[part], index - (part and dataset.cumulative_sizes[part - 1])
        else:
            return dataset, int(index)


def _fields_of(rows: Any) -> Iterator[Column]:
    first = rows[0]
    if isinstance(first, dict | tuple | list):
        for key in list(first if isinstance(first, dict) else range(len(first)))[:_MOST_FIELDS]:
            yield lambda index, key=key: rows[index][key]  # type: ignore[misc]
    else:
        yield rows.__getitem__


def _columns_of(owner: Any, count: int, depth: int = 2) -> Iterator[Column]:
    """Only plain containers are looked into, so none of the program's code runs."""
    for value in list(getattr(owner, "__dict__", {}).values()):
        library, kind = type(value).__module__.partition(".")[0], type(value).__name__
        if type(value) in (list, tuple) or (library, kind) == ("numpy", "ndarray"):
            if getattr(value, "ndim", 1) == 1 and len(value) == count:
                yield from _fields_of(value)
        elif library == "pandas" and kind in ("Series", "DataFrame") and len(value) == count:
            for series in [value] if kind == "Series" else [one for _, one in value.items()][:_MOST_FIELDS]:
                yield series.array.__getitem__
        elif depth and hasattr(type(value), "__getitem__"):  # A wrapped data set, or timm's reader.
            yield from _columns_of(value, count, depth - 1)


def _names(dataset: Any, index: int) -> list[tuple[str, Column]]:
    """The longest first."""
    columns: list[Column] = [*_columns_of(dataset, len(dataset)), int]
    values = [(column(index), column) for column in columns]
    named = [
        (str(v), column)
        for v, column in values
        if isinstance(v, str | os.PathLike) or hasattr(v, "__index__")
    ]
    return sorted(named, key=lambda pair: -len(pair[0]))


def pattern_that_gives(path: str, dataset: Any, index: int) -> Pattern | None:
    for name, column in _names(dataset, index):
        if name and (
            found := re.fullmatch(rf"(.*(?<![^\W_])){re.escape(name)}((?![^\W_]).*)", path, re.DOTALL)
        ):
            return Pattern(found[1], column, found[2])
    return None


def pattern_of_some_file(dataset: Any, index: int) -> Pattern | None:
    """For a data set that opens its files out of our sight, as OpenCV does."""
    texts = (str(value) for value in vars(dataset).values() if isinstance(value, str | os.PathLike))
    folders = ["", *(os.path.join(text, "") for text in texts if os.path.isdir(text))]
    columns = [column for name, column in _names(dataset, index) if not name.isdigit()][:3]
    guesses = (
        Pattern(folder, column, ending)
        for ending in _USUAL_ENDINGS
        for column in columns
        for folder in folders
    )
    return next((guess for guess in guesses if os.path.isfile(guess.path(index))), None)
