"""From the JSON of one function to its records, for every release that we have seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import Any

from ...dialects.ascend.base import is_unbounded
from ...dialects.ascend.sizes import Shape, Size
from ...dialects.tile.base import TileOp
from ...dialects.tile.lowered import MoveIn
from ...dialects.tile.views import Memory, Placed, Reading, Writing
from ...numerics import dtypes
from ...numerics.errors import AscendError
from ...numerics.limits import OPS
from .expressions import CallArguments, Expressions, free_parameter
from .fields import Fields, excerpt, expect
from .files import Dump
from .records import DumpedOp, Function, Placement, Tensor, is_marker

_DTYPE_NAMES = "i4 i8 i16 i32 i64 e4m3fn f16 f32 bf16 - hif8 u8 u16 u32 u64 bool f64 e4m3fn e5m2"
# Types 20 and 21 are named as pairs of 4-bit floats, but their shapes count single elements.
_DTYPES = dict(
    enumerate(map(dtypes.DTYPES.get, f"{_DTYPE_NAMES} e8m0 e2m1 e1m2 e2m1 e1m2".split()))
)
_MEMORIES = {
    **dict(enumerate((Memory.UB, Memory.L1, Memory.L0A, Memory.L0B, Memory.L0C))),
    **dict.fromkeys(range(5, 12), Memory.FIX),
    12: Memory.BT,
    15: Memory.DDR,
}
_VIEWS = ("VIEW", "SLICE", "VIEW_TYPE", "ASSEMBLE", "CONTRACT", "ASSEMBLE_SSA", "ATOMIC_RMW")
_BY_INDEX = 2
_NZ = 1


def decode(
    dump: Dump,
    source: Fields,
    parameter: Callable[[int], Size] = free_parameter,
    input_names: list[str] | None = None,
) -> Function:
    """Return the records of `source`, which is a function of `dump`.

    A leaf gets `parameter` and `input_names` from its caller.
    """
    raws = source.objects_by_id("rawtensors", "rawmagic")
    listed = source.objects_by_id("tensors", "magic")
    OPS.check(len(source.get("operations", list)), "the function", source.place)

    def raw_of(tensor: Fields) -> Fields:
        if (magic := tensor.get("rawtensor", int)) not in raws:
            raise AscendError(f"its raw tensor {magic} is not in 'rawtensors'", tensor.place)
        return raws[magic]

    def known(magic: Any, owner: Fields) -> int:
        if type(magic) is not int or magic not in listed:
            raise AscendError(f"the tensor {excerpt(magic)} is not in 'tensors'", owner.place)
        return magic

    inputs, outputs = (
        [known(each[0] if each and type(each) is list else each, source) for each in entries]
        for entries in (source.get("incasts", list), source.get("outcasts", list))
    )
    if input_names is None:
        input_names = [raw_of(listed[magic]).get("symbol", str, "") for magic in inputs]
    expressions = Expressions(set(input_names), parameter, dump.old_numbering)
    tensors = {magic: _tensor(each, raw_of(each), expressions) for magic, each in listed.items()}
    nodes: list[DumpedOp] = []
    moves: dict[Tensor, list[tuple[DumpedOp, int]]] = {}
    for op in source.objects("operations"):
        if dump.drops_markers and is_marker(op.get("opcode", str)):
            continue
        operands, results = (
            [tensors[known(magic, op)] for magic in op.get(key, list)]
            for key in ("ioperands", "ooperands")
        )
        if not results and op.values.get("opcode") in _VIEWS:
            continue  # Old dumps keep views whose results are gone.
        with op:
            nodes.append(node := _node(op, operands, results, expressions))
            dump.complete(node, source.get("func_magicname", str), expressions.parameter)
        if issubclass(node.kind, MoveIn) and node.placement and not node.placement.writes:
            moves.setdefault(results[0], []).append((node, op.get("opmagic", int)))
    # Where several moves fill one tensor, the dump has lost where each writes.
    for node, magic in (each for shared in moves.values() if len(shared) > 1 for each in shared):
        if earlier := dump.assembles.get(magic):
            with earlier:
                node.placement = _view(earlier.get("attr", list), node, expressions)
                node.placement.writes = True
    slots = defaultdict[Tensor, list[int]](list)
    for magics, key in ((inputs, "incasts"), (outputs, "outcasts")):
        slots.update(zip((tensors[magic] for magic in magics), slots_in(source, key), strict=True))
    return Function(
        source.get("func_magicname", str),
        [tensors[magic] for magic in inputs],
        [tensors[magic] for magic in outputs],
        nodes,
        source.place,
        slots,
    )


def slots_in(function: Fields, key: str) -> list[list[int]]:
    """Return the slots of each of a function's `incasts` or `outcasts`. Old dumps have none."""
    with function:
        entries = function.get(key, list)  # Each is [magic, slots], or only the magic.
        lists = (x[1] if type(x) is list and len(x) > 1 else [] for x in entries)
        return [[expect(x, int, "a slot") for x in expect(each, list, "slots")] for each in lists]


def _tensor(tensor: Fields, raw: Fields, expressions: Expressions) -> Tensor:
    if (dtype := _DTYPES.get(number := raw.get("datatype", int))) is None:
        raise AscendError(f"'datatype' {number} is not a dtype that we know", raw.place)
    memory = _MEMORIES.get(tensor.object("mem_type").get("asis", int, -1))
    shape = tensor.ints("shape")
    unpadded = tensor.ints("validshape", [])
    if memory not in (None, Memory.DDR) and len(unpadded) == len(shape):
        shape = [m if 0 < m < n else n for m, n in zip(unpadded, shape, strict=True)]

    with tensor:
        static, dynamic, valid = (
            tuple(map(expressions.read, tensor.get(key, list, [])))
            for key in ("offset", "dynoffset", "dynvalidshape")
        )
        return Tensor(
            tensor.get("magic", int),
            dtype,
            _extents(shape),
            _offsets(dynamic or static, len(shape)),
            valid if len(valid) == len(shape) else None,
            memory,
            raw.get("rawmagic", int),
            _extents(raw.ints("rawshape")),
            raw.get("actual_rawmagic", int, raw.get("rawmagic", int)),
            raw.get("symbol", str, ""),
            tensor,
            raw.get("format", int, 0) == _NZ,
        )


def _extents(shape: list[int]) -> tuple[int | None, ...]:
    if min(shape, default=0) < -1:
        raise AscendError(f"the shape {shape} has a negative extent")
    return tuple(None if extent == -1 else extent for extent in shape)


def _offsets(sizes: Shape, rank: int) -> Shape:
    if sizes and len(sizes) != rank:
        raise AscendError(f"the offset has {len(sizes)} entries for a tensor of rank {rank}")
    return sizes or (0,) * rank


def _node(
    op: Fields, inputs: list[Tensor], outputs: list[Tensor], expressions: Expressions
) -> DumpedOp:
    opcode, magic = op.get("opcode", str).removeprefix("TILE_"), op.get("opmagic", int)
    tile = op.object("tile")
    cube = tile.ints("cube", [])[:14:2]  # Each of its 7 extents is followed by a 0.
    node = DumpedOp(
        opcode,
        inputs,
        outputs,
        f"!{magic}",
        op.place,
        dict(op.get("op_attr", dict, {})),
        file=op.get("file", str, ""),
        line=op.get("line", int, 0),
        vec=tile.ints("vec", []),
        cube=cube if len(cube) == 7 else (),
        fields=op,
    )
    _drop_scratch(node)
    attr = op.get("attr", list, [])
    if issubclass(node.kind, Placed) and not (inputs and outputs):
        raise AscendError(f"{opcode} needs an input and an output")
    if opcode == "CALL":
        node.callee = str(op.values.get("calleehash"))
        # The attribute starts with the callee's hash, which old dumps write in two halves.
        is_old = len(attr) > 1 and type(attr[1]) is int and attr[1] > len(attr)
        node.arguments = CallArguments([] if is_old else list(_argument_lists(attr)), expressions)
    elif opcode in _VIEWS and attr:
        node.placement = _view(attr, node, expressions)
    elif inputs and outputs and _is_copy(attr):
        node.placement = _copy(attr, expressions)
    return node


def _drop_scratch(node: DumpedOp) -> None:
    """Move the work space from the end of a node's results and operands into its `scratch`."""
    for tensors, most in zip((node.inputs, node.outputs), _most_tensors(node.kind), strict=True):
        if most is not None:
            node.scratch += tensors[most:]
            del tensors[most:]


@cache
def _most_tensors(kind: type[TileOp]) -> list[int | None]:
    """Return the greatest numbers of operands and of results, or `None` for any number."""
    definition = kind.get_irdl_definition()
    declared = definition.operands, definition.results
    operands, results = (None if is_unbounded(each) else len(each) for each in declared)
    # A move out of the matrix unit may have the product's scale as a further operand.
    return [None if issubclass(kind, Reading) else operands, results]


def _next(items: Iterator[Any]) -> Any:
    for item in items:
        return item
    raise AscendError("'attr' ends too early")


def _counted(items: Iterator[Any], read: Callable[[Any], Any]) -> list[Any]:
    """Take a count from `items`, and return that many items. A count that is left out is 0."""
    return [read(_next(items)) for _ in range(expect(next(items, 0), int, "a count in 'attr'"))]


def _view(attr: list[Any], node: DumpedOp, expressions: Expressions) -> Placement:
    items, rank, writes = iter(attr), len(node.inputs[0].shape), issubclass(node.kind, Writing)
    memory = _MEMORIES.get(expect(_next(items), int, "the memory in 'attr'"))
    if len(attr) == rank + 1:
        return Placement(tuple(map(expressions.read, items)), None, memory, writes)
    static, dynamic, valid = [tuple(_counted(items, expressions.read)) for _ in range(3)]
    return Placement(
        _offsets(dynamic or static, rank), valid if len(valid) == rank else None, memory
    )


def _is_copy(attr: list[Any]) -> bool:
    """Return whether `attr` describes a copy. In old dumps other ops have a short `attr` too."""
    return len(attr) > 3 and type(attr[2]) is int and attr[2] > 0 and len(attr) > 3 + 4 * attr[2]


def _copy(attr: list[Any], expressions: Expressions) -> Placement:
    writes, memory, rank = (expect(each, int, "the head of 'attr'") for each in attr[:3])
    items = iter(attr[3:])
    indices: list[int] = []

    def entry(tag: Any) -> Size:
        if tag != _BY_INDEX:
            return expressions.read(_next(items))
        indices.append(expect(_next(items), int, "a parameter's index"))
        return expressions.parameter(indices[-1])

    offsets, shape, _ = [tuple([entry(_next(items)) for _ in range(rank)]) for _ in range(3)]
    has_valid = len(attr) > 4 + 6 * rank and attr[3 + 6 * rank] == rank
    valid = tuple(_counted(items, entry)) if has_valid else None
    parameter = indices[0] if indices else None
    return Placement(offsets, valid, _MEMORIES.get(memory), bool(writes), shape, parameter)


def _argument_lists(attr: list[Any]) -> Iterator[list[Any]]:
    """Yield the lists in a call's `attr`, which has a hash, a count, and each after its length."""
    items = iter(attr[1:])
    for _ in range(expect(next(items, 0), int, "a count in 'attr'")):
        length = expect(_next(items), int, "a count in 'attr'")
        entries = list(islice(items, min(max(length, 0), len(attr))))
        if len(entries) != length:
            raise AscendError("'attr' ends too early")
        yield entries
