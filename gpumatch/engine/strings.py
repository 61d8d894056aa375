"""The thin string interface that cleanup goes through. A dataframe library supplies its few operations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.engine.arrays import to_numpy
from gpumatch.engine.pattern_pruning import prune
from gpumatch.engine.text import Text
from gpumatch_kernels.primitives import Array

FEW_BYTES = 6000
"""Up to here, pruning a pattern takes less time than it saves."""


class Strings(ABC):
    """A column with no nulls. Masks are arrays on its device, and patterns have passed `check_pattern`."""

    @classmethod
    @abstractmethod
    def of(cls, text: Text) -> Self: ...

    @abstractmethod
    def text(self) -> Text: ...

    @abstractmethod
    def contains(self, pattern: str) -> Array: ...

    @abstractmethod
    def replace(self, pattern: str, replacement: str) -> Self:
        r"""Replace every match. `\1` stands for a group."""

    @abstractmethod
    def filter(self, mask: Array) -> Self: ...

    @abstractmethod
    def put(self, mask: Array, values: Self) -> Self:
        """These strings, with `values` in turn where the mask is set."""


@dataclass(frozen=True)
class ArrowStrings(Strings):
    column: pa.Array

    @classmethod
    def of(cls, text: Text) -> Self:
        return cls(text.to_arrow())

    def text(self) -> Text:
        return Text.of(self.column)

    def contains(self, pattern: str) -> Array:
        pruned = self._pruned(pattern)
        return to_numpy(pc.match_substring_regex(self.column, pruned)) if pruned else np.zeros(len(self.column), bool)

    def replace(self, pattern: str, replacement: str) -> Self:
        pruned = self._pruned(pattern)
        return type(self)(pc.replace_substring_regex(self.column, pruned, replacement)) if pruned else self

    def filter(self, mask: Array) -> Self:
        return type(self)(self.column.filter(mask))

    def put(self, mask: Array, values: Self) -> Self:
        return type(self)(pc.replace_with_mask(self.column, pa.array(mask), values.column))

    def _pruned(self, pattern: str) -> str | None:
        return pattern if self._short_text is None else prune(pattern, self._short_text)

    @cached_property
    def _short_text(self) -> str | None:
        return "\n".join(self.column.to_pylist()) if self.column.get_total_buffer_size() <= FEW_BYTES else None


def strings_on(text: Text) -> Strings:
    """Without cuDF, a GPU's text comes to the host."""
    if text.device.has("cudf"):
        from gpumatch.engine.cudf_strings import CudfStrings

        return CudfStrings.of(text)
    return ArrowStrings.of(text)
