"""Small pairs of graphs for `ascend-diff`'s judge."""

from ascend_xdsl.formats import loads
from ascend_xdsl.transforms.base import Contract
from ascend_xdsl.validation.diff.graphs import Graph
from ascend_xdsl.validation.diff.judge import judge_graphs
from ascend_xdsl.validation.diff.licence import Licence
from ascend_xdsl.validation.diff.settings import Given

EXACT, EXCESS = Licence(), Licence.of(Contract.EXCESS_PRECISION)
ORDER = Licence.of(Contract.REASSOCIATES, chains=True)


def tile(body, dtype="f16", shape="4x8", result=None):
    """A function of %a and %b that returns %r. Ops are parted by semicolons."""
    given = f"tensor<{shape}x{dtype}>"
    result = f"tensor<{result}>" if result else given
    ops = "\n".join(each.replace("= ", "= tile.") for each in body.split(";"))
    head = f"func.func @f(%a: {given}, %b: {given}) -> {result}"
    return f"{head} {{\n{ops}\nfunc.return %r : {result}\n}}"


def finding(before, after, licence=EXACT, **options):
    return judge_graphs(Graph(loads(before)), Graph(loads(after)), licence, Given(), **options)
