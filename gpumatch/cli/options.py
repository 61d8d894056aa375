"""Options that several commands share. Each group reaches its command as one ready-made argument."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from gpumatch.compute.partitions import Runner

Command = Callable[..., None]
BYTES_PER_ROW = 20
"""A compressed row of transactions or names takes about this much."""


def option_group(argument: str, build: Callable[..., Any], **options: dict[str, Any]) -> Callable[[Command], Command]:
    """Return a decorator that adds the options, and passes `build(**their values)` as `argument`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_argument(**values: Any) -> None:
            built = build(**{name: values.pop(name) for name in options})
            command(**values, **{argument: built})

        for name, settings in reversed(options.items()):
            click.option(f"--{name.replace('_', '-')}", **settings)(with_argument)
        return with_argument

    return decorate


def _read_options(**values: Any) -> Any:
    from gpumatch.files import ReadOptions

    return ReadOptions(**values)


def _runner(**values: Any) -> Runner:
    from gpumatch.cluster.options import RunOptions
    from gpumatch.cluster.start import open_runner

    context = click.get_current_context()
    runner = context.with_resource(open_runner(RunOptions(**values, rows=_about_how_many_rows(context))))
    runner.show_progress = True
    return runner


def _about_how_many_rows(context: click.Context) -> int | None:
    """Estimate a command's input from the size of its files. Return None if one of its arguments is no plain file."""
    given = [context.params[one.name] for one in context.command.params if isinstance(one, click.Argument) and one.name]
    paths = [Path(path) for value in given for path in (value if isinstance(value, tuple) else [value]) if path]
    return sum(path.stat().st_size for path in paths) // BYTES_PER_ROW if all(map(os.path.isfile, paths)) else None


output_option = click.option("-o", "--output", required=True, metavar="OUT", help="The suffix chooses the format.")

_READING: dict[str, dict[str, Any]] = {
    "column": {"metavar": "NAME", "help": "The column of names, if it is not obvious."},
    "separator": {"metavar": "CHARACTER", "help": "Of a text file, if it cannot be told."},
    "encoding": {"metavar": "NAME", "help": "Of a text file, if it cannot be told."},
    "sheet": {"metavar": "NAME", "help": "Of a workbook with several."},
    "header_row": {"type": int, "metavar": "N", "help": "The line that names the columns, or 0 for none."},
}
reading_options = option_group("reading", _read_options, **_READING)
amount_reading_options = option_group(
    "reading",
    _read_options,
    **_READING,
    decimal={"type": click.Choice([".", ","]), "help": "The decimal mark of amounts, if it cannot be told."},
)

_CLUSTER: dict[str, dict[str, Any]] = {
    "workers": {"type": click.IntRange(1), "metavar": "N", "help": "Start so many Dask workers, one per GPU in use."},
    "scheduler": {"metavar": "ADDRESS", "help": "Use a running Dask cluster, such as tcp://host:8786."},
    "memory_limit": {"metavar": "SIZE", "help": "For each of --workers, such as 6GB. The rest spills to disk."},
}
cpu_running_options = option_group("runner", functools.partial(_runner, device="cpu"), **_CLUSTER)
running_options = option_group(
    "runner",
    _runner,
    device={"type": click.Choice(["auto", "cpu", "gpu"]), "default": "auto", "show_default": True},
    search={
        "type": click.Choice(["auto", "cuml", "pruned"]),
        "default": "auto",
        "help": "On a GPU: the kernel that skips most pairs (auto), or cuML's brute force. The answers are the same.",
    },
    **_CLUSTER,
    work_dir={"metavar": "FOLDER", "help": "Keep finished stages here, and resume from them."},
)


def summarize(runner: Runner, **counts: int) -> None:
    figures = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    stages = ", ".join(f"{stage} {seconds:.2f} s" for stage, seconds in runner.seconds.items())
    click.echo(f"{figures} on the {runner.device.name.upper()}\n{stages}", err=True)
