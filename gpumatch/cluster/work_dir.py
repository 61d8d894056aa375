"""Finished stages kept on disk, so that a job that was stopped goes on from there."""

import json
import logging
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa

from gpumatch.cluster.fingerprint import code_hash, fingerprint
from gpumatch.compute.device import Device
from gpumatch.compute.partitions import Parts, Runner, Stage, Stored
from gpumatch.compute.records import Columns
from gpumatch.errors import InputError
from gpumatch.files.locations import is_url, reading
from gpumatch.files.output import draft_name, writing

FORMAT = 1
MANIFEST = "finished.json"
KIND = b"gpumatch.columns"
"""Names the class of typed columns in their file's metadata."""


@dataclass(frozen=True)
class SavedTable(Stored):
    path: Path
    device: Device

    def load(self) -> Any:
        with reading(str(self.path)), pa.OSFile(str(self.path)) as file:
            table = pa.ipc.open_stream(file).read_all()
        kind = (table.schema.metadata or {}).get(KIND)
        return table if kind is None else resolve_name(kind.decode()).from_arrow(table, self.device)


@dataclass(frozen=True)
class SavedParts(Parts[Any]):
    folder: Path

    def fingerprint(self) -> str:
        return f"{self.folder.name} {len(self)}"


class WorkDir:
    """A `Keeper`. Each stage has a folder named after its fingerprint, which is whole once it has a manifest."""

    def __init__(self, path: str | Path) -> None:
        if not str(path):
            raise InputError("the work folder's path is empty")
        if is_url(str(path)):
            raise InputError(f"the work folder must be a path that every worker sees, not the URL {path}")
        self.path = Path(path).expanduser().absolute()
        self._runs: Counter[str] = Counter()
        with writing(str(path)):
            self.path.mkdir(parents=True, exist_ok=True)

    def __call__(self, runner: Runner, name: str, compute: Stage) -> Parts[Any]:
        self._runs[name] += 1
        prefix = f"gpumatch-{name}-{self._runs[name]}-"
        folder = self.path / (prefix + fingerprint([FORMAT, code_hash(), pa.__version__, compute], runner))
        if width := _width_if_whole(folder):
            logging.getLogger("gpumatch").info(f"Resuming: {name} is in {self.path}")
        else:
            with writing(str(self.path)):
                for outdated in self.path.glob(prefix + "[0-9a-f]" * 32):
                    shutil.rmtree(outdated)
            width = _save_stage(runner, compute(), folder)
        return SavedParts([SavedTable(path, runner.device) for path in _paths(folder, width)], folder)


def _paths(folder: Path, width: int) -> list[Path]:
    return [folder / f"{number}.arrows" for number in range(width)]


def _width_if_whole(folder: Path) -> int:
    try:
        sizes = json.loads((folder / MANIFEST).read_text())["sizes"]
        return len(sizes) if sizes == [path.stat().st_size for path in _paths(folder, len(sizes))] else 0
    except (OSError, ValueError):
        return 0


def _save_stage(runner: Runner, tables: Parts[Any], folder: Path) -> int:
    try:
        with writing(str(folder.parent)):
            folder.mkdir()
        sizes = runner.fetch(runner.map(_save, tables, Parts(_paths(folder, len(tables)))))
        with writing(str(folder.parent)):
            (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "sizes": sizes}))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return len(sizes)


def _save(table: Any, path: Path) -> int:
    if isinstance(table, Columns):
        table = table.to_arrow().replace_schema_metadata({KIND: f"{type(table).__module__}:{type(table).__name__}"})
    draft = path.with_name(draft_name())  # a cluster may run a task twice at once
    with writing(str(path.parents[1])):
        with pa.ipc.new_stream(str(draft), table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
            stream.write_table(table)
        return draft.replace(path).stat().st_size
