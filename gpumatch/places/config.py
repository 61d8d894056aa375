"""What a user says about sources and fields, in a TOML file or a dict of the same shape."""

import logging
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpumatch.compute.trees import Trees
from gpumatch.errors import InputError
from gpumatch.files.locations import reading

RULES = ("super", "trust", "vote", "newer")
VERSION = 1

# What may stand where. A key of `str` stands for any name.
_SHAPE = {
    "version": int,
    "max_shrink": float,
    "columns": {str: str},
    "sources": {str: {"files": str, "columns": {str: str}, "trust": float, "super": bool, "date_format": str}},
    "fields": {str: {"super": [str], "trust": {str: float}, "rules": [str], "separator": str}},
}
_WORD_FOR = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}


@dataclass(frozen=True)
class SourceConfig:
    files: str | None = None
    """A pattern for the names of its files."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The source's own name for each field."""
    trust: float = 1
    super: bool = False
    date_format: str | None = None


@dataclass(frozen=True)
class FieldConfig:
    super: list[str] | None = None
    trust: Mapping[str, float] = field(default_factory=dict)
    rules: list[str] = field(default_factory=lambda: list(RULES))
    separator: str | None = None
    """A text cell is split into a list at this separator."""


@dataclass(frozen=True)
class Config:
    columns: Mapping[str, str] = field(default_factory=dict)
    sources: Mapping[str, SourceConfig] = field(default_factory=dict)
    fields: Mapping[str, FieldConfig] = field(default_factory=dict)
    max_shrink: float = 0.2
    """The share of its records that a source may lose from one run to the next."""
    written: Mapping[str, Any] = field(default_factory=dict)
    """The TOML tables that this was read from."""

    def source(self, name: str) -> SourceConfig:
        return self.sources.get(name, SourceConfig())

    def rules_of(self, name: str) -> FieldConfig:
        return self.fields.get(name, FieldConfig())

    def date_formats(self) -> dict[str, str]:
        return {name: source.date_format for name, source in self.sources.items() if source.date_format}

    def warn_of_strays(self, sources: Collection[str], fields: Collection[str]) -> None:
        """Warn of names that fit no record, since a typing error would switch a rule off unseen."""
        named = {
            *self.sources,
            *(name for rules in self.fields.values() for name in (*(rules.super or ()), *rules.trust)),
        }
        for kind, strays in (("source", named - set(sources)), ("field", set(self.fields) - set(fields))):
            for name in sorted(strays):
                logging.getLogger("gpumatch").warning(f"The config names the {kind} {name!r}, which no record has")

    def trust(self, source: str, name: str) -> float:
        return self.rules_of(name).trust.get(source, self.source(source).trust)

    def is_super(self, source: str, name: str) -> bool:
        named = self.rules_of(name).super
        return self.source(source).super if named is None else source in named


@dataclass(frozen=True)
class PlaceSettings:
    """All that decides a result, apart from the records and rulings."""

    config: Config
    distinct_sources: bool
    model: Trees


def load_config(given: str | os.PathLike[str] | Mapping[str, Any] | None) -> Config:
    if given is None or isinstance(given, Mapping):
        return _parse(given or {}, "the config")
    with reading(os.fspath(given)):
        return _parse(tomllib.loads(Path(given).read_text("utf-8-sig")), os.fspath(given))


def _parse(written: Mapping[str, Any], origin: str) -> Config:
    _check(written, _SHAPE, origin, ())
    if written.get("version", VERSION) != VERSION:
        raise InputError(f"{origin} is of version {written['version']}, and this gpumatch reads version {VERSION}")
    config = Config(
        written.get("columns", {}),
        {name: SourceConfig(**entry) for name, entry in written.get("sources", {}).items()},
        {name: FieldConfig(**entry) for name, entry in written.get("fields", {}).items()},
        written.get("max_shrink", Config.max_shrink),
        written,
    )
    if not 0 <= config.max_shrink <= 1:
        raise InputError(f"{origin}: max_shrink must be between 0 and 1")
    for name, entry in config.fields.items():
        if unknown := [rule for rule in entry.rules if rule not in RULES]:
            raise InputError(f"{origin}: fields.{name}.rules has {unknown[0]!r}; the rules are {', '.join(RULES)}")
    return config


def _check(value: Any, shape: Any, origin: str, path: tuple[str, ...]) -> None:
    where = f"{origin}: {'.'.join(path)}"
    if isinstance(shape, dict):
        if not isinstance(value, Mapping):
            raise InputError(f"{where} must be a table")
        for name, entry in value.items():
            if name not in shape and str not in shape:
                raise InputError(f"{origin}: unknown key {'.'.join((*path, name))!r}; use {', '.join(shape)}")
            _check(entry, shape.get(name, shape.get(str)), origin, (*path, name))
    elif isinstance(shape, list):
        if not isinstance(value, list):
            raise InputError(f"{where} must be a list")
        for entry in value:
            _check(entry, shape[0], origin, path)
    elif type(value) is not shape and (type(value), shape) != (int, float):
        raise InputError(f"{where} must be {_WORD_FOR[shape]}, not {value!r}")
