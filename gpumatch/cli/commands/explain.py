"""`gpumatch explain`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from gpumatch.cli.guidance import guidance_options
from gpumatch.cli.options import reading_options

if TYPE_CHECKING:
    from gpumatch.files import ReadOptions
    from gpumatch.jobs.explain import Explanation
    from gpumatch.jobs.resolving import Guidance

TITLES = {
    "tags": "1. Reading",
    "cleanup": "2. Parts",
    "brand": "3. Known merchant",
    "candidates": "   Candidates (the probability of one merchant)",
    "rules": "4. Rules",
    "answer": "Answer",
}


@click.command()
@click.argument("descriptor")
@click.option("--among", metavar="IN", multiple=True, help="Explain it as part of these rows. May be repeated.")
@click.option("--mcc", metavar="CODE", help="Its merchant category code.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@guidance_options
@reading_options
def explain(
    descriptor: str, among: tuple[str, ...], mcc: str | None, as_json: bool, guidance: Guidance, reading: ReadOptions
) -> None:
    """Show how a descriptor is read, what it is compared with, and why its merchant won. Nothing is stored."""
    from gpumatch.compute.partitions import Runner
    from gpumatch.files import open_inputs
    from gpumatch.jobs.explain import explain_descriptor
    from gpumatch.jobs.resolving import Resolution

    resolution = Resolution(guidance)
    with open_inputs(among, reading) if among else nullcontext() as inputs:
        explanation = explain_descriptor(Runner(), resolution, descriptor, mcc, inputs)
    click.echo(json.dumps(explanation, ensure_ascii=False) if as_json else "\n".join(_lines(explanation)))


def _lines(explanation: Explanation) -> Iterator[str]:
    for section, title in TITLES.items():
        yield title
        yield from (f"   {line}" for line in _section(explanation[section]) or ["none"])
    yield explanation["why"]


def _section(content: dict[str, Any] | list[Any]) -> list[str]:
    if isinstance(content, dict):
        return [f"{label:<18}{value}" for label, value in content.items()]
    return [item if isinstance(item, str) else (_tagged if "tag" in item else _candidate)(**item) for item in content]


def _tagged(tag: str, text: str) -> str:
    return f"{tag:<18}{text}"


def _candidate(name: str, probability: float, is_anchor: bool, against: list[str], confirmed: list[str]) -> str:
    notes = ([] if is_anchor else ["may join this name"]) + (against or confirmed)
    return f"{probability:<18.3f}{name}" + (f"  ({'; '.join(notes)})" if notes else "")
