"""Edits that mutation and reduction both make. Each may leave a graph ill-formed."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.families import CastLike
from ...dialects.ascend.functions import body_of, callee_name, functions_in, returned
from ...dialects.ascend.types import dtype_in, with_dtype
from ..diff.edits import drop_unused_inputs
from .builder import ancestors, terminator_of


def inner_ops(module: ModuleOp) -> list[Operation]:
    """The ops within the functions of `module`. A copy has them in the same order."""
    return [op for function in module.ops for op in function.walk() if op is not function]


def set_operand(op: Operation, position: int, value: SSAValue) -> None:
    """Give `op` another operand. If its type differs, the types after it follow."""
    is_same_type = op.operands[position].type == value.type
    op.operands[position] = value
    if not is_same_type:
        infer_again([op])


def redirect(old: SSAValue, new: SSAValue, users: Iterable[Operation] | None = None) -> None:
    """Have the users of `old`, or some of them, take `new`. Their types follow."""
    users = [use.operation for use in old.uses] if users is None else list(users)
    for op in users:
        op.operands = [new if each is old else each for each in op.operands]
    if old.type != new.type:
        infer_again(users)


def infer_again(changed: Collection[Operation]) -> None:
    """Give these ops the result types that they now imply, and so on for their users."""
    pending = set(changed)
    for op in ancestors(next(iter(changed)))[-2].walk() if changed else ():
        if op not in pending or not isinstance(op, AscendOp) or not op.tensors:
            continue
        types = op.infer() or [with_dtype(x, dtype_in(op.operands[0])) for x in op.result_types]
        if isinstance(op, CastLike):
            types = [with_dtype(types[0], op.target)]
        for result, type_ in zip(list(op.results), types, strict=True):
            if result.type != type_:
                result = Rewriter.replace_value_with_new_type(result, type_)
                pending.update(use.operation for use in result.uses)


def unused_ops(module: ModuleOp) -> set[Operation]:
    return {op for op in inner_ops(module) if op.results and not _is_used(op)}


def _is_used(op: Operation) -> bool:
    return any(each.first_use for each in op.results)


def sweep(module: ModuleOp, entry: Operation, spared: Collection[Operation] = ()) -> None:
    """Erase the ops, functions and inputs that `entry` no longer needs, but for `spared` ops."""
    for op in reversed(inner_ops(module)):
        if op.results and op not in spared and not _is_used(op):
            Rewriter.erase_op(op)
    needed, functions = [entry], functions_in(module)
    for function in needed:
        callees = (functions.get(callee_name(op) or "") for op in function.walk())
        needed += [each for each in dict.fromkeys(callees) if each and each not in needed]
    for function in functions.values():
        if function not in needed:
            Rewriter.erase_op(function)
    drop_unused_inputs([entry])


def narrow_call(call: Operation) -> None:
    """Take from a call and from its callee the results and the arguments that are not used."""
    module = ancestors(call)[-1]
    assert isinstance(module, ModuleOp)
    callee = functions_in(module)[callee_name(call) or ""]
    body, kept = body_of(callee), [each for each in call.results if each.first_use]
    terminator_of(body).operands = [returned(callee)[each.index] for each in kept]
    operands = [x for x, inner in zip(call.operands, body.args, strict=True) if inner.first_use]
    for argument in [each for each in body.args if not each.first_use]:
        body.erase_arg(argument)
    types = [each.type for each in kept]
    narrow = call.create(operands=operands, result_types=types, properties=dict(call.properties))
    results = dict(zip(kept, narrow.results, strict=True))
    Rewriter.replace_op(call, narrow, [results.get(each) for each in call.results])


def update_signatures(module: ModuleOp) -> None:
    """Make the type of each `func.func` agree with its arguments and with what it returns."""
    for function in functions_in(module).values():
        if isinstance(function, func.FuncOp):
            function.update_function_type()
