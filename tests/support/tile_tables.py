"""Upstream's operator tables: each row as a graph, with inputs and what NumPy makes of them."""

import csv
import json
import math
import operator
import re
import zlib

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region

from ascend_xdsl.dialects.ascend.types import tensor_type
from ascend_xdsl.numerics.dtypes import as_dtype
from support.cast_oracle import library_dtype
from support.optional import SAMPLES
from support.single_ops import TILE_OPS

LARGEST = 1 << 20


def rows():
    """Those whose tensors have at most `LARGEST` elements."""
    for path in sorted((SAMPLES / "tile" / "cases").glob("*.csv")):
        with path.open(encoding="utf-8-sig") as file:
            for number, fields in enumerate(csv.DictReader(file, restval="")):
                row = Row(path.name.split("_")[0], number, fields)
                if max(map(math.prod, row.shapes + row.output_shapes)) <= LARGEST:
                    yield row


def _lists(text):
    return [re.findall(r"[^,\s]+", each) for each in re.findall(r"\[([^\[\]]*)\]", text)]


def _dtypes(text):
    return [as_dtype(each.removesuffix("x2")).name for each in re.findall(r"\w+", text)]


def _true(text):
    return text.strip("[] ").lower() in ("true", "1")


class Row:
    def __init__(self, table, number, fields):
        self.table, self.number, self.fields = table, number, fields
        self.shapes, self.output_shapes, self.tile = (
            [[int(n) for n in each] for each in _lists(fields[key])]
            for key in ("input_shape", "output_shape", "tile_shape")
        )
        self.dtypes, self.dtype = _dtypes(fields["input_dtype"]), _dtypes(fields["output_dtype"])[0]

    def __repr__(self):
        return f"{self.table}-{self.number}"

    def __getitem__(self, key):
        return self.fields.get(key, "").strip()

    @property
    def axis(self):
        return int((self["axis"] or self["dims"]).strip("[]"))

    @property
    def expand(self):
        numbers = ",".join(str(n) for each in self.tile for n in each)
        return f"tile-expand{{{'cube' if self.table == 'Matmul' else 'vec'}={numbers}}}"

    def build(self):
        """The module, its inputs, the wanted outputs, and the absolute error that each may have."""
        case = _Case(self)
        with np.errstate(all="ignore"):
            results, wanted = _BUILDERS.get(self.table, _elementwise)(case, self)
            if not isinstance(wanted, list):
                results, wanted = [results], [rounded(wanted, self.dtype)]
        case.block.add_op(func.ReturnOp(*results))
        signature = (case.block.arg_types, [each.type for each in results])
        module = ModuleOp([func.FuncOp("main", signature, Region(case.block))])
        return module, case.inputs, wanted, case.slack


def rounded(values, dtype):
    if as_dtype(dtype).is_float:
        values = np.asarray(values, np.float64)
        values = values if dtype in ("f16", "f32") else values.astype(np.float32)
    return np.asarray(values).astype(library_dtype(dtype))


class _Case:
    def __init__(self, row):
        self.row, self.block, self.inputs = row, Block(), []
        self.rng = np.random.default_rng(zlib.crc32(repr(row).encode()))
        self.slack = None

    def given(self, array, dtype):
        """An argument, and its numbers in the widest type of their kind."""
        self.inputs.append(array := rounded(array, dtype))
        value = self.block.insert_arg(tensor_type(array.shape, dtype), len(self.block.args))
        is_float = as_dtype(dtype).is_float
        return value, array.astype(np.float32).astype(np.float64) if is_float else array.astype(int)

    def random(self, shape, dtype, bounds):
        kind = as_dtype(dtype)
        limits = (
            np.iinfo(kind.numpy) if kind.is_integer else np.finfo("f2" if dtype == "f16" else "f4")
        )
        low, high = (float(getattr(limits, str(each), each)) for each in bounds)
        if low == high or not math.isfinite(high - low):
            return self.given(self.rng.choice([low, high], shape), dtype)
        values = self.rng.uniform(*sorted((low, high)), shape)
        return self.given(values if kind.is_float else np.floor(values).astype(int), dtype)

    def input(self, position, limit=None):
        bounds = _lists(self.row["input_datarange"])[position]
        if limit is not None:
            bounds = (bounds[0], min(float(bounds[1]), limit))
        return self.random(self.row.shapes[position], self.row.dtypes[position], bounds)

    def op(self, name, *operands, **clauses):
        self.block.add_op(op := TILE_OPS[name](*operands, **clauses))
        return op.results[0] if len(op.results) == 1 else op.results


def _round(x, decimals):
    if x.dtype.kind != "f":
        return np.round(x, decimals)
    return np.round(x.astype(np.float32), decimals)


def _power(x, y):
    """Integers wrap, and a negative power of one truncates."""
    if x.dtype.kind == "f" or y.dtype.kind == "f":
        return np.float_power(x, y)
    return np.where((y < 0) & (np.abs(x) != 1), 0, x ** np.abs(y))


def _in_steps(to_whole, on_integers, x, y):
    """pto-isa's remainders divide, round, multiply and subtract in f32."""
    if x.dtype.kind != "f":
        return on_integers(x, y)
    x, y = np.float32(x), np.float32(y)
    return x - to_whole(x / y) * y


_EXACT = {
    "Abs": ("abs", np.abs),
    "Add": ("add", np.add),
    "Sub": ("sub", np.subtract),
    "Mul": ("mul", np.multiply),
    "Div": ("div", np.divide),
    "Fmod": ("mod", lambda x, y: _in_steps(np.trunc, np.fmod, x, y)),
    "Remainder": ("rem", lambda x, y: _in_steps(np.floor, np.remainder, x, y)),
    "Maximum": ("maximum", np.maximum),
    "Reciprocal": ("reciprocal", np.reciprocal),
    "Adds": ("adds", np.add),
    "Subs": ("subs", np.subtract),
    "Muls": ("muls", np.multiply),
    "Divs": ("divs", np.divide),
    "Round": ("round", _round),
    "Cast": ("cast", np.positive),
}
_APPROXIMATE = {
    "Exp": ("exp", np.exp),
    "Log": ("ln", np.log),
    "Pow": ("pow", _power),
    "Rsqrt": ("rsqrt", lambda x: 1 / np.sqrt(x)),
}


def _elementwise(case, row):
    name, function = {**_EXACT, **_APPROXIMATE}[row.table]
    values, arrays = map(list, zip(*map(case.input, range(len(row.shapes))), strict=True))
    if name in ("div", "divs", "pow") and as_dtype(row.dtype).is_float:
        # The front end converts integers first.
        for i, dtype in enumerate(row.dtypes):
            if not as_dtype(dtype).is_float:
                values[i], arrays[i] = (
                    case.op("cast", values[i], to="f32"),
                    arrays[i].astype("f4").astype("f8"),
                )
    rank = max(each.ndim for each in arrays)
    for i, each in enumerate(arrays):
        if each.ndim < rank:
            shape = [1] * (rank - each.ndim) + list(each.shape)
            values[i] = case.op("reshape", values[i], type=tensor_type(shape, row.dtypes[i]))
    clauses = {}
    if row["scalar"] and len(values) == 1:
        name = name.replace("maximum", "maxs")
        clauses["scalar"] = scalar = json.loads(row["scalar"])
        arrays.append(float(np.float32(scalar)) if as_dtype(row.dtype).is_float else int(scalar))
    if row["decimals"]:
        clauses["decimals"] = int(row["decimals"])
        arrays.append(clauses["decimals"])
    wanted = function(*arrays)
    if name == "cast" and row.dtype in ("e2m1", "e1m2"):
        wanted = np.clip(wanted, *{"e2m1": (-6, 6), "e1m2": (-1.75, 1.75)}[row.dtype])
    if row["base"] not in ("", "e"):
        values, name = [case.op("ln", *values, to="f32")], "divs"
        clauses["scalar"] = math.log(int(row["base"]))
        wanted = wanted / clauses["scalar"]
    if row.table in _APPROXIMATE and as_dtype(row.dtype).is_float:
        case.slack = 4 * 2.0**-24 * np.abs(wanted)
    return case.op(name, *values, to=row.dtype, **clauses), wanted


def _compare(case, row):
    (x, a), relation, packed = case.input(0), row["compare_op"], row["mode"] == "bit"
    if row.table == "Cmps":
        b = float(row["scalar"])
        mask = case.op("cmps", x, scalar=b, relation=relation, packed=packed)
    else:
        y, b = case.input(1)
        mask = case.op("cmp", x, y, relation=relation, packed=packed)
    wanted = getattr(operator, relation)(a, b)
    return mask, np.packbits(wanted, -1, bitorder="little") if packed else wanted


def _where(case, row):
    mask, truth = case.random(
        row.shapes[0], row.dtypes[0], (0, 2 if row.dtypes[0] == "bool" else 256)
    )
    if row.dtypes[0] == "u8":
        truth = np.unpackbits(truth.astype(np.uint8), -1, bitorder="little")
    form = ("tt", "ts", "st", "ss")[int(row["flag"])]
    tensors, scalars, arrays = [mask], [], []
    for position, (kind, key) in enumerate(zip(form, ("x_scalar", "y_scalar"), strict=True), 1):
        value, array = case.input(position) if kind == "t" else [float(row[key])] * 2
        (tensors if kind == "t" else scalars).append(value)
        arrays.append(array)
    clauses = dict(zip(("first", "second") if form == "ss" else ("scalar",), scalars, strict=False))
    return case.op(f"where_{form}", *tensors, to=row.dtype, **clauses), np.where(truth, *arrays)


def _reduce(case, row):
    x, a = case.input(0)
    name = row.table.lower().removeprefix("a") if row.table != "ArgMax" else "argmax"
    wanted = getattr(np, name)(a, row.axis, keepdims=True)
    if a.dtype.kind == "f" and name == "sum":
        case.slack = _summed(np.abs(a).sum(row.axis, keepdims=True), a.shape[row.axis])
    elif a.dtype.kind == "f" and name == "prod":
        # Where a partial product leaves f32's range, the result depends on the order.
        logs = np.log2(np.abs(a))
        up, down = (
            np.abs(each(logs, 0).sum(row.axis, keepdims=True)) for each in (np.maximum, np.minimum)
        )
        error = np.abs(wanted) * a.shape[row.axis] * 2.0**-24
        case.slack = np.where(
            up > 127, np.inf, np.where(down > 126, error + 2.0 ** (up - 126), error)
        )
    return case.op(f"row{name}_single", x, axis=row.axis), wanted


def _summed(magnitudes, count):
    return magnitudes * 2.0**-24 * (4 + math.sqrt(count))


def _cum_sum(case, row):
    x, a = case.input(0)
    wanted = np.cumsum(a, row.axis)
    if a.dtype.kind == "f":
        case.slack = _summed(np.abs(a).cumsum(row.axis), a.shape[row.axis])
    else:
        x, wanted = case.op("cast", x, to="i32"), wanted.astype(np.int32)
    return case.op("cum_sum", x, axis=row.axis, to=row.dtype), wanted


def _sort(case, row):
    (x, a), descending = case.input(0), _true(row["descending"] or row["islargest"])
    order = np.argsort(-a if descending else a, row.axis, kind="stable")
    if row.table == "ArgSort":
        return case.op("argsort", x, axis=row.axis, ascending=not descending), order
    k = int(row["count"].strip("[]"))
    order = order.take(range(k), row.axis)
    wanted = [rounded(np.take_along_axis(a, order, row.axis), row.dtype), rounded(order, "i32")]
    return case.op("topk", x, axis=row.axis, k=k, ascending=not descending), wanted


def _create(case, row):
    type_ = tensor_type(shape := row.output_shapes[0], row.dtype)
    if row.table == "Full":
        return case.op("vec_dup", scalar=float(row["scalar"]), type=type_), np.full(
            shape, float(row["scalar"])
        )
    start, end, step = (json.loads(row[key]) for key in ("start", "end", "step"))
    wanted = np.arange(start, end, step)
    case.slack = 1e-12 * abs(end - start) if wanted.dtype.kind == "f" else None
    return case.op("range", start=start, step=step, type=type_), wanted


def _layout(case, row):
    (x, a), shape = case.input(0), row.output_shapes[0]
    if row.table == "Expand":
        return case.op("expand", x, type=tensor_type(shape, row.dtype)), np.broadcast_to(a, shape)
    if row.table == "Transpose":
        axes = [int(row[key]) % a.ndim for key in ("first_dim", "second_dim")]
        return case.op("transpose_moveout", x, axes=axes), a.swapaxes(*axes)
    if row.table == "Concat":
        values, arrays = zip((x, a), *map(case.input, range(1, len(row.shapes))), strict=True)
        return case.op("concat", *values, axis=row.axis), np.concatenate(arrays, row.axis)
    scalar = {"min": -math.inf, "max": math.inf}.get(row["pad_value_type"], float(row["pad_value"]))
    growth = np.subtract(shape, a.shape).tolist()
    padded = case.op("pad", x, scalar=scalar, right=growth[-1], bottom=[0, *growth][-2])
    return padded, np.pad(a, [(0, n) for n in growth], constant_values=scalar)


def _gather(case, row):
    x, a = case.input(0)
    indices, i = case.input(1, a.shape[row.axis])
    if row.table == "Gather":
        return case.op("gather", x, indices, axis=row.axis), np.take(a, i, row.axis)
    return case.op("gather_element", x, indices, axis=row.axis), a[_positions(i, row.axis)]


def _positions(indices, axis):
    grid = list(np.indices(indices.shape))
    grid[axis] = indices
    return tuple(grid)


def _write(array, positions, updates, mode):
    """Narrow floats accumulate in f32, in order."""
    array, updates = (
        np.asarray(each, "f4" if array.dtype.kind == "f" else int) for each in (array, updates)
    )
    if mode == "replace":
        array[positions] = updates
    else:
        getattr(np, mode).at(array, positions, updates)
    return array


def _scatter(case, row):
    (x, a), mode = case.input(0), row["reduce"] or "replace"
    indices, i = case.input(1, a.shape[row.axis])
    if row["src"]:
        scalar = float(row["src"]) if a.dtype.kind == "f" else int(float(row["src"]))
        result = case.op("scatter_element", x, indices, scalar=scalar, axis=row.axis, mode=mode)
        u = rounded(scalar, row.dtype)
    else:
        updates, u = case.input(2)
        result = case.op("scatter", x, indices, updates, axis=row.axis, mode=mode)
        u = u[tuple(map(slice, i.shape))]
    return result, _write(a, _positions(i, row.axis), u, mode)


def _index_put(case, row):
    (x, a), (updates, u), accumulate = case.input(0), case.input(1), _true(row["accumulate"])
    vectors, i = zip(*map(case.input, range(2, len(row.shapes)), a.shape), strict=True)
    result = case.op("index_put", x, updates, *vectors, accumulate=accumulate)
    return result, _write(a, i, u, "add" if accumulate else "replace")


def _info(text):
    return {
        key: value.strip("[]").split(",")
        for key, value in re.findall(r"(\w+):(\[.*?\]|[^,}]+)", text.replace(" ", ""))
    }


def _matmul(case, row):
    (x, a), (y, b) = case.input(0), case.input(1)
    trans_a, trans_b = map(_true, row["input_trans"].split(","))
    a, b = a.T if trans_a else a, b.T if trans_b else b
    wanted, magnitude = a.astype("f8") @ b, np.abs(a).astype("f8") @ np.abs(b)
    extras, clauses = [], {"trans_a": trans_a, "trans_b": trans_b}
    bias, fixpipe, second = (_info(row[f"{key}_info"]) for key in ("bias", "fixpipe", "l0c2l1"))
    if bias:
        value, array = case.random(
            [1, b.shape[1]], *_dtypes(*bias["bias_dtype"]), bias["bias_range"]
        )
        extras, wanted, magnitude = [value], wanted + array, magnitude + np.abs(array)
        clauses["has_bias"] = True
    if fixpipe:
        clauses["relu"] = fixpipe["relu_type"] == ["1"]
        if "scale_value" in fixpipe:
            scale = clauses["scale"] = float(*fixpipe["scale_value"])
        else:
            scale = case.rng.uniform(*map(float, fixpipe["scale_tensor_range"]), (1, b.shape[1]))
        bits = np.float32(scale).view(np.uint32) & 0xFFFFE000
        extras += [] if "scale" in clauses else [case.given(bits, "u64")[0]]
        wanted = (np.maximum(wanted, 0) if clauses["relu"] else wanted) * bits.view(np.float32)
        magnitude = magnitude * np.abs(scale)
    if a.dtype.kind == "f" or fixpipe:
        case.slack = _summed(magnitude, a.shape[1])
    result = case.op("a_mul_b", x, y, *extras, to=row.dtype, **clauses)
    if second:  # The result, once rounded, goes straight into another product.
        shape, flipped = list(map(int, second["input_shape"])), _true(*second["is_trans"])
        z, c = case.random(shape, *_dtypes(*second["input_dtype"]), second["input_range"])
        c, first = c.T if flipped else c, rounded(wanted, row.dtype).astype("f8")
        error = np.abs(first) * 2.0 ** -(7 if row.dtype == "bf16" else 10) / math.sqrt(len(first))
        if _true(*second["is_as_left_matrix"]):
            result, wanted = case.op("a_mul_b", z, result, trans_a=flipped), c @ first
            case.slack = np.abs(c) @ error
        else:
            result, wanted = case.op("a_mul_b", result, z, trans_b=flipped), first @ c
            case.slack = error @ np.abs(c)
    return result, wanted


_BUILDERS = {
    table: builder
    for builder, tables in (
        (_compare, "Compare Cmps"),
        (_where, "Where"),
        (_reduce, "Sum Prod Amax Amin ArgMax"),
        (_cum_sum, "CumSum"),
        (_sort, "ArgSort TopK"),
        (_create, "Full Range"),
        (_layout, "Expand Transpose Concat Pad"),
        (_gather, "Gather GatherElement"),
        (_scatter, "Scatter ScatterTensor"),
        (_index_put, "IndexPut"),
        (_matmul, "Matmul"),
    )
    for table in tables.split()
}
