"""Repairs to PyIceberg's own faults, which would otherwise hide ours."""

import struct

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.avro.reader import DoubleReader
from pyiceberg.io.pyarrow import ArrowProjectionVisitor


def keeping_nulls(project):
    def project_with_nulls(self, kind, values, *children):
        projected = project(self, kind, values, *children)
        if projected is None or projected.null_count == values.null_count:
            return projected
        return projected.take(pc.if_else(values.is_valid(), pa.arange(0, len(values)), None))

    return project_with_nulls


def repair_pyiceberg() -> None:
    # It rebuilds a list or map of structs from the offsets alone, so it reads and writes a null as empty.
    ArrowProjectionVisitor.list = keeping_nulls(ArrowProjectionVisitor.list)
    ArrowProjectionVisitor.map = keeping_nulls(ArrowProjectionVisitor.map)
    # Its compiled Avro decoder rounds doubles, and so partition values, to single precision.
    DoubleReader.read = lambda self, decoder: struct.unpack("<d", decoder.read(8))[0]
