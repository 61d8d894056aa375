"""What the commands that train on a user's labelled pairs share."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.columns import as_names
from gpumatch.compute.evaluation import check_chart
from gpumatch.errors import InputError
from gpumatch.files.columns import find_column
from gpumatch.places.rulings import MARKS
from gpumatch_kernels.primitives import Array


def check_outputs(model: Path, chart: Path | None, inputs: Iterable[str | None]) -> None:
    """Refuse a model or a chart that would replace an input or each other, or a chart that cannot be drawn."""
    taken = {Path(path).resolve() for path in inputs if path}
    for output in filter(None, (model, chart)):
        if output.resolve() in taken:
            raise InputError(
                f"{output} is an input; choose another name for the {'model' if output is model else 'chart'}"
            )
        taken.add(output.resolve())
    if chart:
        check_chart(chart)


def labels_of(pairs: pa.Table) -> Array:
    """Return whether each pair is marked as a match."""
    if (column := find_column(pairs.column_names, ["match"])) is None:
        raise InputError("The pairs have no column 'match'")
    marks = pc.utf8_lower(pc.utf8_trim_whitespace(as_names(pairs[column]).fill_null("")))
    found = pc.index_in(marks, pa.array(list(MARKS)))
    if found.null_count:
        unclear = marks.filter(found.is_null())[0].as_py()
        raise InputError(f"A pair's match must be 1 or 0, true or false, or yes or no, not {unclear!r}")
    return to_numpy(pa.array(MARKS.values()).take(found))
