"""Time every feature through every interface, beside the best peer, and list the worst gaps first.

With no filter, a selection that covers every axis runs. With any, every cell that passes the filters runs, so name most
of the axes. `lead` is the peer's time over ours. Commands are timed whole.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contest import Contest
from benchmarks.harness import argument_parser, publish
from benchmarks.paths.cells import AXES, default_cells, select
from benchmarks.paths.findings import gaps, with_growth
from benchmarks.paths.timing import Timing


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    for axis, values in AXES.items():
        is_text = isinstance(values[0], str)
        default = None if is_text else f"by default {', '.join(map(str, values))}"
        parser.add_argument(
            f"--{axis}", nargs="+", type=type(values[0]), choices=values if is_text else None, help=default
        )
    parser.add_argument("--limit", type=float, default=300, metavar="SECONDS", help="for each cell")
    parser.add_argument(
        "--most-peer-rows", type=int, default=100_000, metavar="N", help="past this, time gpumatch alone"
    )
    parser.add_argument("--scratch", type=Path, metavar="FOLDER", help="for the generated files")
    options = parser.parse_args(arguments)
    filters = {axis: values for axis in AXES if (values := getattr(options, axis))}
    cells = list(dict.fromkeys(select(filters) if filters else default_cells()))
    if not cells:
        parser.error("no cell passes these filters")

    rows = []
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        timing = Timing(Contest(options.peers, Path(scratch)), options.limit, options.most_peer_rows)
        for number, cell in enumerate(cells, 1):
            print(f"{number}/{len(cells)}", *(value for value in cell if value is not None), file=sys.stderr)
            rows.append(timing.row(cell))
    rows = list(with_growth(rows))
    publish(rows, options.json)
    if worst := gaps(rows):
        print("\nGaps, worst first:\n")
        publish(worst, None)


if __name__ == "__main__":
    main()
