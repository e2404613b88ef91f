"""The integer ops of `arith`, against MLIR's own constant folder."""

import itertools
import re

import pytest
from support.graphs import ENGINES
from support.mlir import mlir_opt

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError

BINARY = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
DIVISIONS = ["divsi", "remsi", "floordivsi", "ceildivsi", "divui", "remui", "ceildivui"]
SHIFTS = ["shli", "shrsi", "shrui"]
RELATIONS = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]


def body(names, type_):
    lines, types = [], []
    for name in names:
        op = f"cmpi {name}," if name in RELATIONS else name
        lines.append(f"%{name} = arith.{op} %x, %y : {type_}")
        types.append("i1" if name in RELATIONS else type_)
    results, types = ", ".join(f"%{name}" for name in names), ", ".join(types)
    return f"-> ({types}) {{", "\n".join(lines) + f"\nreturn {results} : {types}\n}}"


def folded(names, type_, pairs):
    head, rest = body(names, type_)
    text = "\n".join(
        f"func.func @f{n}() {head}\n%x = arith.constant {x} : {type_}\n"
        f"%y = arith.constant {y} : {type_}\n{rest}"
        for n, (x, y) in enumerate(pairs)
    )
    for function in mlir_opt(text, "--canonicalize").split("func.func")[1:]:
        constants = dict(re.findall(r"(%\S+) = arith.constant (\S+)", function))
        words = (constants[each] for each in re.search("return (.*) :", function)[1].split(", "))
        yield [int({"true": 1, "false": 0}.get(each, each)) for each in words]


@pytest.mark.parametrize("bits", [8, 32, 64])
def test_results_are_those_of_mlir(bits):
    top, type_ = (1 << bits - 1) - 1, f"i{bits}"
    signed = [-top, -7, -1, 0, 1, 2, 7, top]
    natural = signed[3:] if bits == 64 else signed  # Larger unsigned numbers are refused.
    for names, xs, ys in (
        (BINARY + RELATIONS, [-top - 1, *signed], [-top - 1, *signed]),
        (DIVISIONS[:4], signed, filter(None, signed)),
        (DIVISIONS[4:], natural, filter(None, natural)),
        (SHIFTS, natural, [0, 1, bits - 2]),
    ):
        pairs = list(itertools.product(xs, ys))
        module = loads(f"func.func @f(%x: {type_}, %y: {type_}) " + "\n".join(body(names, type_)))
        expected = list(folded(names, type_, pairs))
        for engine in ENGINES:
            kernel = prepare(module, engine=engine)
            assert [list(map(int, kernel(*each))) for each in pairs] == expected
            assert kernel.engine == engine


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "name, y, message", [("divsi", 0, "divides 5 by zero"), ("shli", 32, "shifts by 32 bits")]
)
def test_what_mlir_leaves_undefined_is_refused(engine, name, y, message):
    module = loads("func.func @f(%x: i32, %y: i32) " + "\n".join(body([name], "i32")))
    with pytest.raises(AscendError, match=message):
        prepare(module, engine=engine)(5, y)
