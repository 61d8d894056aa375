"""The thin string interface that cleanup goes through. A dataframe library supplies its few operations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from gpumatch.compute.arrays import to_numpy
from gpumatch.compute.text import Text
from gpumatch_kernels.primitives import Array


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
        """Return these strings, with `values` in turn where the mask is set."""


@dataclass(frozen=True)
class ArrowStrings(Strings):
    column: pa.Array

    @classmethod
    def of(cls, text: Text) -> Self:
        return cls(text.to_arrow())

    def text(self) -> Text:
        return Text.of(self.column)

    def contains(self, pattern: str) -> Array:
        return to_numpy(pc.match_substring_regex(self.column, pattern))

    def replace(self, pattern: str, replacement: str) -> Self:
        return type(self)(pc.replace_substring_regex(self.column, pattern, replacement))

    def filter(self, mask: Array) -> Self:
        return type(self)(self.column.filter(mask))

    def put(self, mask: Array, values: Self) -> Self:
        return type(self)(pc.replace_with_mask(self.column, pa.array(mask), values.column))
