"""A stand-in for pylibcudf, made of Arrow. It runs our side of each call, and says nothing about cuDF.

Where libcudf promises no order, it gives the reverse one.
"""

from types import SimpleNamespace as Space

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.gpu.stand_ins import USAGE, OnDevice, device_work

TypeId = Space(STRING=pa.string(), INT32=pa.int32())
Scalar = Space(from_py=str)
DataType = gpumemoryview = lambda value: value


class Column:
    def __init__(self, type_, size, data, mask, nulls, offset, children):
        self.array = pa.Array.from_buffers(type_, size, [mask, children[0].array.buffers()[1], pa.py_buffer(data.held)])

    @classmethod
    def of(cls, array):
        column = cls.__new__(cls)
        column.array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        return column

    @classmethod
    @device_work
    def from_cuda_array_interface(cls, array):
        assert array.held.flags.c_contiguous
        return cls.of(pa.array(array.held))

    def size(self):
        return len(self.array)

    def type(self):
        return Space(id=lambda: self.array.type)

    def child(self, _):
        assert len(self.array), "an empty column has no offsets"
        return Column.of(pa.Array.from_buffers(pa.int32(), len(self.array) + 1, [None, self.array.buffers()[1]]))

    @device_work
    def data(self):
        array = self.array.cast(pa.uint8()) if self.array.type == pa.bool_() else self.array
        return OnDevice(np.frombuffer(array.buffers()[-1], np.uint8))

    def to_arrow(self):
        USAGE.copy_to_host(self.array.nbytes)
        return self.array


class Table(list):
    @staticmethod
    def from_arrow(table):
        return Table(map(Column.of, table.columns))

    def columns(self):
        return tuple(self)

    @device_work
    def each(self, change):
        return Table(Column.of(change(column.array)) for column in self)


class Options:
    """Any builder or its options: each call is noted by its name."""

    def __init__(self, *given):
        self.given, self.noted = given, {}

    def __getattr__(self, name):
        return lambda *value: self.noted.update({name: value[0] if value else None}) or self


@device_work
def _replace(column, pattern, replacement):
    return Column.of(pc.replace_substring_regex(column.array, pattern, replacement))


@device_work
def _contains(column, pattern):
    return Column.of(pc.match_substring_regex(column.array, pattern))


def _replace_with_backrefs(column, pattern, replacement):
    assert replacement
    return _replace(column, pattern, replacement)


def _count_groups(keys):
    table = pa.table({str(at): column.array for at, column in enumerate(keys)})
    *distinct, sizes = Table.from_arrow(table.group_by(table.column_names).aggregate([([], "count_all")])[::-1])
    return Table(distinct), [Table([Column.of(sizes.array.cast(pa.int32()))])]


def _left_join(left, right, _):
    positions = pc.index_in(left[0].array, right[0].array).fill_null(-(2**31))
    return Column.of(pa.array(np.arange(len(positions))[::-1])), Column.of(positions[::-1])


def _gather(table, positions, _):
    return table.each(lambda array: array.take(pc.if_else(pc.less(positions.array, 0), None, positions.array)))


def _read_parquet(options):
    ([path],), (groups,) = options.given, options.noted["set_row_groups"]
    table = pq.ParquetFile(path).read_row_groups(groups, options.noted["set_column_names"])
    narrow = Table.from_arrow(table).each(lambda array: array.cast("string") if array.type == "large_string" else array)
    return Space(tbl=narrow)


class ChunkedParquetWriter:
    def __init__(self, options):
        self.options, self.tables = options, []

    def write(self, columns):
        names = [column.noted["set_name"] for column in self.options.noted["metadata"].column_metadata]
        self.tables.append(pa.table([column.array for column in columns], names))

    def close(self, _):
        ([path],), table = self.options.given, pa.concat_tables(self.tables)
        with pq.ParquetWriter(path, table.schema, store_schema=False) as writer:
            writer.add_key_value_metadata(
                *self.options.noted["key_value_metadata"],
            )
            writer.add_key_value_metadata({"writer": "the stand-in"})
            writer.write_table(table)


strings = Space(
    regex_flags=Space(RegexFlags=Space(DEFAULT=0)),
    regex_program=Space(RegexProgram=Space(create=lambda pattern, _: pattern)),
    contains=Space(contains_re=_contains),
    replace_re=Space(replace_re=_replace, replace_with_backrefs=_replace_with_backrefs),
)
stream_compaction = Space(apply_retention_mask=lambda table, mask: table.each(lambda array: array.filter(mask.array)))
copying = Space(
    boolean_mask_scatter=lambda new, old, mask: old.each(
        lambda array: pc.replace_with_mask(array, mask.array, new[0].array)
    ),
    gather=_gather,
    OutOfBoundsPolicy=Options(),
)
types = Space(NullPolicy=Options(), NullEquality=Options(), Order=Options(), NullOrder=Options())
aggregation = Options()
groupby = Space(GroupByRequest=Options, GroupBy=lambda keys, _: Space(aggregate=lambda _: _count_groups(keys)))
join = Space(left_join=_left_join)
sorting = Space(
    sort_by_key=lambda table, keys, *_: table.each(lambda array: array.take(pc.sort_indices(keys[0].array)))
)
io = Space(
    SourceInfo=list,
    SinkInfo=list,
    types=Space(TableInputMetadata=lambda table: Space(column_metadata=[Options() for _ in table])),
    parquet=Space(
        ParquetReaderOptions=Space(builder=Options),
        ChunkedParquetWriterOptions=Space(builder=Options),
        read_parquet=_read_parquet,
        ChunkedParquetWriter=Space(from_options=ChunkedParquetWriter),
    ),
)
