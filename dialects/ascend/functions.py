"""What `func.func` and `ascir.graph` have in common: they can be run, on named tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, ErasedSSAValue, Operation, SSAValue
from xdsl.parser.core import ForwardDeclaredValue
from xdsl.traits import CallableOpInterface

from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import OPS
from .locations import OpError, place_of

ENTRY_KEY, INPUTS_KEY, OUTPUTS_KEY = "ascend.entry", "ascend.inputs", "ascend.outputs"
NZ_KEY = "ascend.nz"
"""Names the inputs and outputs that a device holds in the fractal format NZ."""
WRITE_ONLY_KEY = "ascend.write_only"
"""Names the inputs that only give an output its shape, and the content that is not written over."""
UNORDERED_KEY = "ascend.unordered"
"""Says that the order of the inputs is a guess, so a command line must name them."""


def functions_in(module: ModuleOp) -> dict[str, Operation]:
    """Return the module's functions and graphs by name, without mere declarations."""
    return {function_name(op): op for op in module.ops if _is_function(op) and op.regions[0].blocks}


def _is_function(op: Operation) -> bool:
    return op.has_trait(CallableOpInterface, value_if_unregistered=False)


def function_name(function: Operation) -> str:
    """Return the symbol name of a function or a graph."""
    name = function.properties.get("sym_name")
    return name.data if isinstance(name, StringAttr) else function.name


def callee_name(op: Operation) -> str | None:
    """Return the name of the function that `op` calls, or `None` if it calls none."""
    callee = op.properties.get("callee")
    return callee.string_value() if isinstance(callee, SymbolRefAttr) else None


def entry_point(module: ModuleOp, name: str | None = None) -> Operation:
    """Return the function to run.

    That is the one called `name`, or else the one that the module's `ascend.entry` names, or else
    the only one that nothing calls.
    """
    functions = functions_in(module)
    if name is None and isinstance(entry := module.attributes.get(ENTRY_KEY), StringAttr):
        name = entry.data
    if name is not None:
        if name not in functions:
            raise AscendError(unknown_name("function", name, functions), place_of(module))
        return functions[name]
    called = {callee_name(op) for op in module.walk()} if len(functions) > 1 else set()
    roots = [function for function in functions if function not in called]
    if not roots:
        raise AscendError("there is no graph or function to run", place_of(module))
    if len(roots) > 1:
        cause = f"there are several functions; choose one with --function: {', '.join(roots)}"
        raise AscendError(cause, place_of(module))
    return functions[roots[0]]


def ops_needed_by(module: ModuleOp, function: Operation) -> list[Operation]:
    """Return the ops of `function`. If it calls anything, the module's other ops come first."""
    has_calls = any("callee" in op.properties for op in function.walk())
    others = [op for op in module.ops if op is not function] if has_calls else []
    return [op for root in (*others, function) for op in root.walk()]


def check_order(owner: Operation) -> None:
    """Refuse a use that its value's definition does not dominate. xDSL's verifier lets it pass."""
    parent = owner.parent_op()
    if _keeps_order(owner) and not (parent and _keeps_order(parent)):
        _check_order_within(owner, set())


def _keeps_order(op: Operation) -> bool:
    return _is_function(op) or op.dialect_name() in ("ascir", "scf")


def _check_order_within(owner: Operation, ahead: set[Operation]) -> None:
    """Check the ops within `owner`. `ahead` holds the ops whose results are not yet defined."""
    for block in blocks_of(owner):
        ahead.update(block.ops if _keeps_order(owner) else ())
        for op in block.ops:
            for operand in op.operands:
                if isinstance(operand, ForwardDeclaredValue):  # xDSL's parser has left it so.
                    raise OpError(op, "uses a value that is defined in its own region")
                home = operand.owner if isinstance(operand.owner, Block) else operand.owner.parent
                if home is None or isinstance(operand, ErasedSSAValue):
                    raise OpError(op, "uses a value whose op was erased, or was never inserted")
                if operand.owner in ahead:
                    raise OpError(op, "uses a value before it is defined")
                if home is not block and not (home.parent and home.parent.is_ancestor(op)):
                    raise OpError(op, "uses a value from a region that it is not in")
            _check_order_within(op, ahead)
            ahead.discard(op)


def check_expansion(module: ModuleOp) -> None:
    """Refuse a function that has too many ops once its calls are followed: they can be 2^depth."""
    functions = functions_in(module)
    if len(functions) < 2:
        return
    # How often each function calls each other one. Ops that call nothing count under `None`.
    bodies = {name: Counter(map(callee_name, op.walk())) for name, op in functions.items()}
    sizes: dict[str | None, int] = {}
    pending = [(name, False) for name in bodies]
    while pending:
        name, knows_callees = pending.pop()
        if knows_callees:
            sizes[name] = sum(n * (1 + sizes.get(callee, 0)) for callee, n in bodies[name].items())
            if bodies[name].keys() != {None}:
                OPS.check(sizes[name], f"@{name} with its calls", place_of(functions[name]))
        elif name not in sizes:
            sizes[name] = 0  # Recursion is refused when it is run.
            pending.append((name, True))
            pending += [(callee, False) for callee in bodies[name] if callee and callee in bodies]


def blocks_of(op: Operation) -> list[Block]:
    """Return the blocks of all the regions of `op`, in order."""
    return [block for region in op.regions for block in region.blocks]


def defining_block(value: SSAValue) -> Block:
    """Return the block that has `value` as an argument, or that holds its defining op."""
    block = value.owner if isinstance(value.owner, Block) else value.owner.parent
    assert block is not None
    return block


def body_of(function: Operation) -> Block:
    """Return the only block of a function or a graph. Several blocks are an error."""
    if len(function.regions[0].blocks) != 1:
        raise OpError(function, "must have a single block")
    return function.regions[0].block


def returned(function: Operation) -> Sequence[SSAValue]:
    """Return the operands of the terminator of a function or a graph."""
    terminator = body_of(function).last_op
    return terminator.operands if terminator else ()


def input_names(function: Operation) -> list[str]:
    """Return a name for each argument: the recorded one, the value's own, or `in0` and so on."""
    return list(_names(function, INPUTS_KEY, body_of(function).args, "in"))


def output_names(function: Operation) -> list[str]:
    """Return a name for each result: the recorded one, the value's own, or `out0` and so on."""
    return list(_names(function, OUTPUTS_KEY, returned(function), "out"))


def set_names(function: Operation, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Record upstream's names for inputs and outputs, where the values' names do not give them."""
    for key, names, implied in (
        (INPUTS_KEY, inputs, input_names),
        (OUTPUTS_KEY, outputs, output_names),
    ):
        function.attributes.pop(key, None)
        if list(names) != implied(function):
            function.attributes[key] = ArrayAttr(map(StringAttr, names))


def name_list(function: Operation, key: str) -> list[str]:
    """Return the names in the attribute `key`, such as `NZ_KEY`, or none if it is absent."""
    names = function.attributes.get(key, ArrayAttr(()))
    if not isinstance(names, ArrayAttr) or not all(isinstance(x, StringAttr) for x in names):
        raise OpError(function, f"needs a list of names as '{key}', found {names}")
    return [name.data for name in names]


def set_name_list(function: Operation, key: str, names: Sequence[str]) -> None:
    """Store `names` in the attribute `key`, unless there are none."""
    if names:
        function.attributes[key] = ArrayAttr(map(StringAttr, names))


def _names(function: Operation, key: str, values: Sequence[SSAValue], prefix: str) -> Iterator[str]:
    recorded = function.attributes.get(key)
    if isinstance(recorded, ArrayAttr) and len(recorded) == len(values):
        yield from (name.data if isinstance(name, StringAttr) else str(name) for name in recorded)
        return
    hints = [value.name_hint for value in values]
    counts = Counter(hints)
    for position, hint in enumerate(hints):
        yield hint if hint and counts[hint] == 1 else f"{prefix}{position}"
