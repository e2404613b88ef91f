"""What is known of a loop or a branch before it runs."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr

from .places import OpError


def trip_count(loop: scf.ForOp) -> int | None:
    """`None` unless the bounds are constants, and the step is positive."""
    owners = [each.owner for each in (loop.lb, loop.ub, loop.step)]
    given = [each.value for each in owners if isinstance(each, arith.ConstantOp)]
    match [each.value.data for each in given if isinstance(each, IntegerAttr)]:
        case [start, stop, step] if step > 0:
            return max(-((start - stop) // step), 0)
    return None


def check_yields(branch: scf.IfOp) -> None:
    """Each side must give the branch's results, which xDSL does not check."""
    for name, region in zip(("then", "else"), branch.regions, strict=True):
        end = region.blocks[0].last_op if region.blocks else None
        given = tuple(end.operand_types) if end else ()
        if given != tuple(branch.result_types):
            found, wanted = (", ".join(map(str, x)) for x in (given, branch.result_types))
            raise OpError(
                branch, f"has the results ({wanted}), but its {name} side yields ({found})"
            )
