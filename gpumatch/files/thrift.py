"""Thrift's compact encoding, which Parquet's footer is in. Arrow reads a footer, but cannot change its offsets.

A struct is a dict from each field's number to its `Field`, so fields that we know nothing of come through unchanged.
"""

from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _, STRUCT = range(1, 13)
FIXED_SIZES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}
LONG = 15
"""A list of this many items or more has its length in a number of its own."""


class Field(NamedTuple):
    """A value and its kind. A list's value is its items' kind and the items."""

    kind: int
    value: Any


Struct = dict[int, Field]


def read_struct(source: BytesIO) -> Struct:
    """Return the struct that a stream goes on with."""
    fields, number = {}, 0
    while header := source.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _read(source, I16)
        fields[number] = Field(kind, None if kind in (TRUE, FALSE) else _read(source, kind))
    return fields


def _read(source: BytesIO, kind: int) -> Any:
    if kind in (I16, I32, I64):
        halved, is_negative = divmod(_read_unsigned(source), 2)
        return ~halved if is_negative else halved
    if kind in (LIST, SET):
        count, item_kind = divmod(source.read(1)[0], 16)
        return item_kind, [_read(source, item_kind) for _ in range(_read_unsigned(source) if count == LONG else count)]
    if kind == STRUCT:
        return read_struct(source)
    return source.read(_read_unsigned(source) if kind == BINARY else FIXED_SIZES[kind])


def _read_unsigned(source: BytesIO) -> int:
    value = shift = 0
    while (byte := source.read(1)[0]) >= 0x80:
        value, shift = value | (byte - 0x80) << shift, shift + 7
    return value | byte << shift


def encode_struct(fields: Struct) -> bytes:
    """Return the bytes that `read_struct` would read a struct from."""
    return b"".join(_encode(STRUCT, fields))


def _encode(kind: int, value: Any) -> Iterator[bytes]:
    if kind in (I16, I32, I64):
        yield _encode_unsigned(2 * value if value >= 0 else 2 * ~value + 1)
    elif kind in (LIST, SET):
        item_kind, items = value
        yield bytes([16 * min(len(items), LONG) + item_kind])
        if len(items) >= LONG:
            yield _encode_unsigned(len(items))
        for item in items:
            yield from _encode(item_kind, item)
    elif kind == STRUCT:
        before = 0
        for number, field in sorted(value.items()):
            is_near = 0 < number - before < 16
            yield bytes([16 * (number - before) * is_near + field.kind])
            if not is_near:
                yield from _encode(I16, number)
            if field.kind not in (TRUE, FALSE):
                yield from _encode(*field)
            before = number
        yield b"\0"
    else:
        yield (_encode_unsigned(len(value)) if kind == BINARY else b"") + value


def _encode_unsigned(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])
