"""The `.data` files of PyPTO's verifier: raw, and described by a table in the folder above."""

import csv
import io
import json
from pathlib import Path

from ...numerics.dtypes import as_dtype
from ...numerics.errors import AscendError
from ..files import read_text
from .raw import open_raw
from .stored import StoredTensor, checked_shape

# The columns of a file's name, dtype and shape. A store's file holds the whole raw tensor.
_TABLES = {
    "verify_graph_data_metainfo.csv": ("FILENAME", ":datatype", ":validshape", ":rawshape"),
    "verify_result_metadata.csv": ("outputTensor", "outputDtype", "outputValidShape"),  # 0.2.0
}


def open_listed(path: str) -> StoredTensor | None:
    """Return the tensor in `path` as the verifier's table describes it, or `None` without one."""
    file = Path(path).absolute()
    for folder in file.resolve().parents[:2]:
        for name, (file_column, *columns) in _TABLES.items():
            if not (table := folder / name).is_file():
                continue
            rows = csv.DictReader(io.StringIO(read_text(table)), restval="")
            try:
                row = next((row for row in rows if row.get(file_column) == file.name), None)
            except csv.Error as error:
                raise AscendError(str(error), f"{table}:{rows.line_num}") from None
            if row is not None:
                cells = [row.get(column, "") for column in columns]
                return _open(path, cells[0], cells[1:], f"{table}:{rows.line_num}")
    return None


def _open(path: str, dtype_cell: str, shape_cells: list[str], place: str) -> StoredTensor:
    try:
        dtype = as_dtype(dtype_cell)
    except AscendError as error:
        raise AscendError(error.cause, place) from None
    try:
        shapes = [checked_shape(json.loads(cell), place) for cell in shape_cells]
    except (ValueError, RecursionError):
        raise AscendError(f"{' or '.join(shape_cells):.80} is not a valid shape", place) from None
    try:
        return open_raw(path, dtype, shapes[-1])
    except AscendError:
        return open_raw(path, dtype, shapes[0])
