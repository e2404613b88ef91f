"""What is known of a loop or a branch before it runs."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr

from .locations import OpError


def trip_count(loop: scf.ForOp) -> int | None:
    """Return how many steps the loop takes.

    It is `None` unless the bounds are constants and the step is a positive one.
    """
    owners = [bound.owner for bound in (loop.lb, loop.ub, loop.step)]
    given = [owner.value for owner in owners if isinstance(owner, arith.ConstantOp)]
    match [constant.value.data for constant in given if isinstance(constant, IntegerAttr)]:
        case [start, stop, step] if step > 0:
            return max(-((start - stop) // step), 0)
    return None


def check_carried_types(loop: scf.ForOp) -> None:
    """Raise unless the loop's results have the types that it carries. xDSL does not check that."""
    if tuple(loop.iter_args.types) != tuple(loop.result_types):
        found, carried = (", ".join(map(str, x)) for x in (loop.result_types, loop.iter_args.types))
        raise OpError(loop, f"has the results ({found}), but carries ({carried})")


def check_yields(branch: scf.IfOp) -> None:
    """Raise unless each side yields the branch's result types. xDSL does not check that."""
    for name, region in zip(("then", "else"), branch.regions, strict=True):
        end = region.blocks[0].last_op if region.blocks else None
        given = tuple(end.operand_types) if end else ()
        if given != tuple(branch.result_types):
            found, wanted = (", ".join(map(str, x)) for x in (given, branch.result_types))
            raise OpError(
                branch, f"has the results ({wanted}), but its {name} side yields ({found})"
            )
