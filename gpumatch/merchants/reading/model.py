"""The reader's fitted weights, as they are stored and as the kernels take them."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gpumatch.merchants.words.data_files import SHIPPED
from gpumatch.merchants.words.saved import saved_between_runs
from gpumatch_kernels.merchants.reading import tokens as t
from gpumatch_kernels.merchants.reading.tagging import IMPOSSIBLE
from gpumatch_kernels.merchants.reading.weights import FEATURES, ModelBuffers
from gpumatch_kernels.primitives import Array

SHIPPED_MODEL = SHIPPED / "reader.npz"
VERSION = 1
SCALE = 64
"""A weight is stored as a whole number of these parts."""

_TAGS = np.arange(t.TAGS)
_IS_BEFORE, _IS_AFTER = _TAGS <= t.FACILITATOR, _TAGS > t.NAME_END
_OPENS, _CLOSES = np.isin(_TAGS, [t.WHOLE_NAME, t.NAME_START]), np.isin(_TAGS, [t.WHOLE_NAME, t.NAME_END])
_GOES_ON, _CONTINUES = np.isin(_TAGS, [t.NAME_START, t.NAME_INSIDE]), np.isin(_TAGS, [t.NAME_INSIDE, t.NAME_END])
_MAY_FOLLOW = (
    np.outer(_IS_BEFORE, _IS_BEFORE | _OPENS)
    | np.outer(_GOES_ON, _CONTINUES)
    | np.outer(_CLOSES | _IS_AFTER, _IS_AFTER)
)


@dataclass(frozen=True, eq=False)
class ReaderModel:
    """The models of the tags, the types and the probability. `python -m scripts.train_reader` fits the first two."""

    tag_templates: Array
    """The cells that make each feature, such as `word-1 gap`: the word before a token, with the gap after that word."""
    type_templates: Array
    features: Array
    """The hashes of the features that have weights. Those of the types have FEATURES added."""
    weights: Array
    """For each feature, an int16 weight for each tag or type."""
    transitions: Array
    """The weight of each tag, by the tag before it."""
    sign_weights: Array
    """They give the log-odds that a line is read rightly."""

    @staticmethod
    def load(path: Path = SHIPPED_MODEL) -> "ReaderModel":
        """Return the model in a file."""
        with np.load(path) as stored:
            return ReaderModel(**{name: stored[name] for name in stored.files if name != "version"})

    def save(self, path: Path = SHIPPED_MODEL) -> None:
        """Write the model to a file."""
        np.savez_compressed(path, version=VERSION, **asdict(self))

    @cached_property
    def buffers(self) -> ModelBuffers:
        """The model as a kernel's argument, on the host."""
        rows = np.zeros(2 * FEATURES, np.uint16)
        rows[self.features] = np.arange(1, len(self.features) + 1)
        fours = np.pad(self.weights, ((1, 0), (0, 0))).astype(np.int64).reshape(-1, 4)
        weights = fours @ (1 << np.arange(0, 64, 16))
        templates = cell_offsets([*self.tag_templates, *self.type_templates])
        return ModelBuffers(templates, len(self.tag_templates), rows, weights, self._steps(), self.sign_weights)

    def _steps(self) -> Array:
        """Return the transitions in the kernel's order, with those ruled out that would give a line two names."""
        steps = np.where(_MAY_FOLLOW, self.transitions.astype(np.int32), IMPOSSIBLE)
        has_name = _CLOSES | _IS_AFTER
        ends = [_IS_BEFORE | _OPENS, has_name | (_TAGS < t.FACILITATOR), has_name]
        return np.concatenate([steps.T, steps, np.where(ends, 0, IMPOSSIBLE)]).astype(np.int32).ravel()


@saved_between_runs
def shipped_model() -> ModelBuffers:
    """Return the shipped model as a kernel's argument, on the host."""
    return ReaderModel.load().buffers


def cell_offsets(templates: Sequence[str]) -> Array:
    """Return three cells for each template, as offsets from a token."""
    offsets = np.zeros((len(templates), 3), np.int32)
    for row, template in enumerate(templates):
        for at, (cell, shift) in enumerate(re.findall(r"([a-z_]+)([-+][12])?", template)):
            offsets[row, at] = list(t.CELLS).index(cell) + int(shift or 0) * t.STEP
    return offsets.ravel()
