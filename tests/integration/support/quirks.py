"""Repairs to peers' own faults, which would otherwise hide ours."""

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.io.pyarrow import ArrowProjectionVisitor


def keep_null_lists_in_pyiceberg() -> None:
    """PyIceberg rebuilds a list of structs from its offsets alone, so it reads and writes a null as empty."""
    project = ArrowProjectionVisitor.list

    def project_with_nulls(self, list_type, lists, elements):
        projected = project(self, list_type, lists, elements)
        if projected is None or projected.null_count == lists.null_count:
            return projected
        return projected.take(pc.if_else(lists.is_valid(), pa.arange(0, len(lists)), None))

    ArrowProjectionVisitor.list = project_with_nulls
