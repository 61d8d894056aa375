"""The string interface on cuDF. It calls pylibcudf, the layer of cuDF that takes and gives buffers as they are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pylibcudf as plc

from gpumatch.compute.agreement import agree_once
from gpumatch.compute.device import Device
from gpumatch.compute.regex.strings import ArrowStrings, Strings
from gpumatch.compute.text import Text
from gpumatch_kernels.primitives import Array

CHECKED = 2000
"""How many strings a pattern's first result is compared on."""


@lru_cache(1024)
def compile_pattern(pattern: str) -> Any:
    return plc.strings.regex_program.RegexProgram.create(pattern, plc.strings.regex_flags.RegexFlags.DEFAULT)


@dataclass(frozen=True)
class CudfStrings(Strings):
    column: plc.Column
    device: Device

    @classmethod
    def of(cls, text: Text) -> Self:
        """Return a column that shares the text's bytes. Offsets are narrowed where libcudf would make narrow ones."""
        offsets = text.offsets.astype(np.int32) if len(text.data) < 2**31 - 1 else text.offsets
        children = [plc.Column.from_cuda_array_interface(offsets)]
        column = plc.Column(
            plc.DataType(plc.TypeId.STRING), len(text), plc.gpumemoryview(text.data), None, 0, 0, children
        )
        return cls(column, text.device)

    def text(self) -> Text:
        if not self.column.size():  # it may have no offsets
            return Text(self.device.xp.zeros(1, np.int64), self.device.xp.empty(0, np.uint8), self.device)
        child = self.column.child(0)
        offsets = self._view(child, np.int32 if child.type().id() == plc.TypeId.INT32 else np.int64, child.size())
        return Text(
            offsets.astype(np.int64, copy=False), self._view(self.column, np.uint8, int(offsets[-1])), self.device
        )

    def contains(self, pattern: str) -> Array:
        column = plc.strings.contains.contains_re(self.column, compile_pattern(pattern))
        matches = self._view(column, np.bool_, column.size())
        self._check(
            pattern, lambda head: np.array_equal(head.contains(pattern), self.device.to_host(matches[:CHECKED]))
        )
        return matches

    def replace(self, pattern: str, replacement: str) -> Self:
        program = compile_pattern(pattern)
        if re.search(r"\\[1-9]", replacement):
            column = plc.strings.replace_re.replace_with_backrefs(self.column, program, replacement)
        else:  # the other refuses an empty replacement
            column = plc.strings.replace_re.replace_re(self.column, program, plc.Scalar.from_py(replacement))
        replaced = type(self)(column, self.device)
        self._check(f"{pattern} -> {replacement}", lambda head: head.replace(pattern, replacement) == replaced._head())
        return replaced

    def filter(self, mask: Array) -> Self:
        kept = plc.stream_compaction.apply_retention_mask(plc.Table([self.column]), _as_column(mask))
        return type(self)(kept.columns()[0], self.device)

    def put(self, mask: Array, values: Self) -> Self:
        merged = plc.copying.boolean_mask_scatter(
            plc.Table([values.column]), plc.Table([self.column]), _as_column(mask)
        )
        return type(self)(merged.columns()[0], self.device)

    def _view(self, column: plc.Column, dtype: type[np.generic], size: int) -> Array:
        """Return the start of a column's data as an array, which keeps it alive."""
        xp = self.device.xp
        array: Array = xp.asarray(column.data()).view(dtype)[:size] if size else xp.empty(0, dtype)
        return array

    def _head(self) -> ArrowStrings:
        text = self.text()
        offsets = text.offsets[: CHECKED + 1]
        return ArrowStrings.of(Text(offsets, text.data[: int(offsets[-1])], self.device))

    def _check(self, rule: str, agrees: Callable[[ArrowStrings], bool]) -> None:
        agree_once(f"the pattern {rule}", lambda: agrees(self._head()))


def _as_column(mask: Any) -> plc.Column:
    return plc.Column.from_cuda_array_interface(mask)
