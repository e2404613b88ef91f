"""The bodies that `linalg`'s named ops leave unwritten."""

from collections.abc import Sequence
from typing import Any

from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerType, i1
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.utils.exceptions import VerifyException

_ON_FLOATS: dict[str, Any] = {
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "erf": math.ErfOp,
    "exp": math.ExpOp,
    "floor": math.FloorOp,
    "log": math.LogOp,
    "negf": arith.NegfOp,
    "round": math.RoundOp,
    "rsqrt": math.RsqrtOp,
    "sqrt": math.SqrtOp,
    "tanh": math.TanhOp,
}
_BINARY: dict[str, tuple[Any, Any, Any]] = {
    "add": (arith.AddfOp, arith.AddiOp, arith.OrIOp),
    "sub": (arith.SubfOp, arith.SubiOp, None),
    "mul": (arith.MulfOp, arith.MuliOp, arith.AndIOp),
    "div": (arith.DivfOp, arith.DivSIOp, None),
    "div_unsigned": (None, arith.DivUIOp, None),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp, arith.MinSIOp),
    "max_unsigned": (arith.MaximumfOp, arith.MaxUIOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinimumfOp, arith.MinUIOp, arith.MinUIOp),
    "powf": (math.PowFOp, None, None),
}
"""For each binary function, its op on floats, on integers and on `i1`."""
ARITY = {
    **dict.fromkeys((*_ON_FLOATS, "copy", "reciprocal", "square"), 1),
    **dict.fromkeys(_BINARY, 2),
    "select": 3,
}
"""The number of inputs of each elementwise function."""


def named_body(function: str, types: Sequence[Attribute], *, unsigned: bool) -> Region:
    """Return the body of a named op, with block arguments of `types`.

    `function` is a name in `ARITY`, or `product`, or `pooling_` followed by a binary function.
    """
    block = Block(arg_types=types)
    *inputs, total = block.args
    with ImplicitBuilder(block):
        if function == "product":
            factors = [_cast(factor, total.type, unsigned) for factor in inputs]
            result = _applied("add", total, _applied("mul", *factors))
        elif function.startswith("pooling_"):
            term = _cast(inputs[0], total.type, unsigned)
            result = _applied(function.removeprefix("pooling_"), total, term)
        elif function == "copy":
            result = _cast(inputs[0], total.type, unsigned)
        else:
            result = _applied(function, *inputs)
        YieldOp(result)
    return Region(block)


def _applied(function: str, *operands: SSAValue) -> SSAValue:
    type_ = operands[-1].type
    is_float = isinstance(type_, AnyFloat)
    if function == "select":
        return arith.SelectOp(*operands).result
    if function == "square":
        return _applied("mul", operands[0], operands[0])
    if function == "reciprocal" and isinstance(type_, AnyFloat):
        return _applied("div", arith.ConstantOp(FloatAttr(1.0, type_)).result, *operands)
    on_floats, on_integers, on_i1 = _BINARY.get(function, (_ON_FLOATS.get(function), None, None))
    kind = on_integers
    if is_float:
        kind = on_floats
    elif type_ == i1:
        kind = on_i1
    if kind is None:
        raise VerifyException(f"there is no '{function}' of {type_}")
    return kind(*operands).results[0]


def _cast(x: SSAValue, to: Any, unsigned: bool) -> SSAValue:
    source: Any = x.type
    if source == to:
        return x
    if not all(isinstance(type_, AnyFloat | IntegerType) for type_ in (source, to)):
        raise VerifyException(f"there is no cast from {source} to {to}")
    kind: Any
    match isinstance(source, AnyFloat), isinstance(to, AnyFloat):
        case True, True:
            kind = arith.ExtFOp if source.bitwidth < to.bitwidth else arith.TruncFOp
        case True, False:
            kind = arith.FPToUIOp if unsigned else arith.FPToSIOp
        case False, True:
            kind = arith.UIToFPOp if unsigned else arith.SIToFPOp
        case _:
            widening = arith.ExtUIOp if unsigned else arith.ExtSIOp
            kind = widening if source.bitwidth < to.bitwidth else arith.TruncIOp
    return kind(x, to).results[0]
