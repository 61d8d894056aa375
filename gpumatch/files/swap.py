"""Replacing several files of a folder together, so that a reader never gets a mixture of old and new."""

import ctypes
import os
import shutil
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpumatch.files.locations import below, exists, filesystem_of, is_url
from gpumatch.files.output import DRAFT, draft_name

UNFINISHED = "gpumatch-unfinished.parquet"
"""It is no Parquet file, so readers of the folder stop at it."""
PREVIOUS = ".gpumatch-previous"
_NOTICE = f"A run was stopped while it replaced this folder's files. Run it again. The older ones are in {PREVIOUS}.\n"
_FROM_WORKING_FOLDER, _RENAME_EXCHANGE = -100, 2  # Linux's numbers


def replace_files(folder: str, staged: Mapping[str, str], old: Collection[str]) -> None:
    """Move each staged file to its name in the folder, and remove the `old` files that the folder holds.

    Even if the process is killed, a reader gets all the old files or all the new. Where the system cannot swap two
    folders, as at a URL, a reader gets an error until the new ones are complete.
    """
    if not is_url(folder):
        folder, staged = os.path.realpath(folder), {name: os.path.realpath(path) for name, path in staged.items()}
    if len({*staged, *old}) == 1 and staged and not exists(below(folder, UNFINISHED)):
        ((name, source),) = staged.items()
        _move(source, below(folder, name))
        return
    with _showing_result(folder, staged, old) as hidden:
        _move_one_by_one(hidden, {name: _moved(path, folder, hidden) for name, path in staged.items()}, old)


def _moved(path: str, folder: str, hidden: str) -> str:
    """Return where a path is once the folder, which it may be in, is hidden."""
    return hidden + path.removeprefix(folder) if path.startswith(f"{folder}/") else path


@contextmanager
def _showing_result(folder: str, staged: Mapping[str, str], old: Collection[str]) -> Iterator[str]:
    """Put links to the finished result in the folder's place, and give the path where the folder is meanwhile.

    The folder itself comes back afterwards, so it keeps its permissions, and programs that are in it stay there.
    """
    stand_in = Path(folder).parent / draft_name()
    is_swapped = False
    try:
        if sys.platform == "linux" and not is_url(folder):
            with suppress(OSError, AttributeError):  # a mount, a subfolder, or a system without the call
                _link_result(Path(folder), stand_in, staged, old)
                _swap(folder, stand_in)
                is_swapped = True
        yield str(stand_in) if is_swapped else folder
    finally:
        if is_swapped:
            _swap(folder, stand_in)
        shutil.rmtree(stand_in, ignore_errors=True)


def _link_result(folder: Path, stand_in: Path, staged: Mapping[str, str], old: Collection[str]) -> None:
    stand_in.mkdir()
    shutil.copymode(folder, stand_in)
    left_out = {*old, UNFINISHED, PREVIOUS}
    others = {
        path.name: str(path) for path in folder.iterdir() if not (path.name in left_out or DRAFT.fullmatch(path.name))
    }
    for name, source in {**others, **staged}.items():
        os.link(source, stand_in / name, follow_symlinks=False)


def _swap(first: str, second: Path) -> None:
    paths = _FROM_WORKING_FOLDER, os.fsencode(first), _FROM_WORKING_FOLDER, os.fsencode(second)
    if ctypes.CDLL(None, use_errno=True).renameat2(*paths, _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), f"cannot swap {first}")


def _move_one_by_one(folder: str, staged: Mapping[str, str], old: Collection[str]) -> None:
    filesystem, notice = filesystem_of(below(folder, UNFINISHED))
    previous = below(folder, PREVIOUS)
    moves = [(below(folder, name), below(previous, name)) for name in old]
    moves += [(source, below(folder, name)) for name, source in staged.items()]
    with ExitStack() as undo:
        if not exists(below(folder, UNFINISHED)):
            undo.callback(filesystem.delete_file, notice)
            with filesystem.open_output_stream(notice) as sink:
                sink.write(_NOTICE.encode())
        filesystem.create_dir(filesystem_of(previous)[1])
        for source, destination in moves:
            _move(source, destination)
            undo.callback(_move, destination, source)
        undo.pop_all()
    filesystem.delete_file(notice)
    with suppress(OSError):  # an object store has no empty folders
        filesystem.delete_dir(filesystem_of(previous)[1])


def _move(source: str, destination: str) -> None:
    filesystem, path = filesystem_of(source)
    filesystem.move(path, filesystem_of(destination)[1])
