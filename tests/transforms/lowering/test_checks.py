"""Lowered code, compiled by MLIR's own tools, stops where the engines refuse."""

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.mlir import FailedCheck, Library, lowered

from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError


def ascir(*lines, store=""):
    body = "\n".join(lines)
    end = f"%out = ascir.store %y {store}\nascir.output %out"
    return f"ascir.graph @g(%a: f32) {{\n{body}\n{end}\n}}"


def tile(result, *lines, indices="i32"):
    arguments = f"%a: tensor<4xf32>, %i: tensor<2x{indices}>"
    body, type_ = "\n".join(lines), f"tensor<{result}xf32>"
    return f"func.func @f({arguments}) -> {type_} {{\n{body}\nreturn %y : {type_}\n}}"


LOOP = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bounds = tensor.extract %i[%c0] : tensor<2xi32>
  %strides = tensor.extract %i[%c1] : tensor<2xi32>
  %stop = arith.index_cast %bounds : i32 to index
  %step = arith.index_cast %strides : i32 to index
  %y = scf.for %k = %c0 to %stop step %step iter_args(%sum = %a) -> (tensor<4xf32>) {
    %x = tile.view %a at [%k] valid [1] : tensor<1xf32>
    %next = tile.add %sum, %x
    scf.yield %next : tensor<4xf32>
  }"""
GRAPHS = {
    "load": ascir("%y = ascir.load %a offset k : [n]"),
    "half": ascir("%y = ascir.load %a strides [n / 2] : [n / 2]"),
    "quotient": ascir("%y = ascir.load %a offset 6 mod n : [1]"),
    "fraction": ascir("%y = ascir.load %a offset select(le(3 / n, k), 1, 2) : [1]"),
    "add": ascir("%p = ascir.load %a : [n]", "%q = ascir.load %a : [k]", "%y = ascir.add %p, %q"),
    "gaps": ascir("%y = ascir.load %a : [n]", store="strides [3]"),
    "gather": tile(2, "%y = tile.gather %a, %i axis 0"),
    "unsigned": tile(2, "%y = tile.gather %a, %i axis 0", indices="ui32"),
    "scatter": tile(4, "%y = tile.scatter_element %a, %i, 0.0 axis 0"),
    "unused": tile(4, "%g = tile.gather %a, %i axis 0", "%y = tile.neg %a"),
    "look-up": tile(1, "%y = tile.view %a at [element(i, k)] valid [1] : tensor<1xf32>"),
    "loop": tile(4, LOOP),
}
A = np.float32([10, 11, 12, 13])


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    modules = {name: lowered(loads(text)) for name, text in GRAPHS.items()}
    modules["unchecked"] = lowered(loads(GRAPHS["gather"]), "checks=false")
    return Library(modules, tmp_path_factory.mktemp("checks"))


def inputs(name, indices):
    return [A] if indices is None else [A, np.array(indices, "u4" if name == "unsigned" else "i4")]


@pytest.mark.parametrize(
    ("name", "indices", "sizes", "expected"),
    [
        ("load", None, {"k": 1, "n": 3}, [11, 12, 13]),
        ("load", None, {"k": 9, "n": 0}, []),
        ("half", None, {"n": 4}, [10, 12]),
        ("quotient", None, {"n": 4}, [12]),
        ("fraction", None, {"n": 2, "k": 1}, [12]),
        ("fraction", None, {"n": -2, "k": -1}, [11]),
        ("add", None, {"n": 2, "k": 2}, [20, 22]),
        ("gaps", None, {"n": 2}, [10, 0, 0, 11]),
        ("gaps", None, {"n": 0}, []),
        ("gather", [-4, 3], {}, [10, 13]),
        ("unsigned", [0, 3], {}, [10, 13]),
        ("scatter", [-1, 0], {}, [0, 11, 12, 0]),
        ("look-up", [0, 3], {"k": 1}, [13]),
        ("loop", [4, 3], {}, [33, 34, 35, 36]),
    ],
)
def test_what_is_just_in_range_passes(library, name, indices, sizes, expected):
    assert_same_bits(library.run(name, inputs(name, indices), sizes), [np.float32(expected)])


@pytest.mark.parametrize(
    ("name", "indices", "sizes", "message"),
    [
        ("load", None, {"k": 1, "n": 4}, r"^<text>:2:1: 'ascir.load' \(y\) reads elements k to"),
        ("load", None, {"k": -1, "n": 1}, "outside a buffer"),
        ("load", None, {"k": 0, "n": -1}, "has the negative extent n"),
        ("half", None, {"n": 3}, "has the size n / 2, which is not a whole number"),
        ("quotient", None, {"n": 0}, "divides by n, which is 0"),
        ("fraction", None, {"n": 0, "k": 1}, "divides by n, which is 0"),
        ("add", None, {"n": 3, "k": 2}, r"cannot broadcast \[k\] to \[n\]"),
        ("gather", [0, 4], {}, "'tile.gather' .* has an index outside an axis of extent 4"),
        ("gather", [-5, 0], {}, "has an index outside"),
        ("unsigned", [2**32 - 1, 0], {}, "has an index outside"),
        ("scatter", [0, 4], {}, "'tile.scatter_element' .* has an index outside"),
        ("unused", [0, 4], {}, "has an index outside"),
        ("look-up", [0, 4], {"k": 1}, "reads a block"),
        ("look-up", [0, 0], {"k": 2}, r"reads element\(i, k\) of a tensor of shape \[2\]"),
        ("loop", [5, 1], {}, r"reads a block \[1\] at \[%k\]"),
        ("loop", [4, 0], {}, r"has the step \?, which must be positive"),
    ],
)
def test_what_the_engines_refuse_fails(library, name, indices, sizes, message):
    with pytest.raises(AscendError):
        run(GRAPHS[name], *inputs(name, indices), **sizes)
    with pytest.raises(FailedCheck, match=message):
        library.run(name, inputs(name, indices), sizes)


def test_without_checks_an_index_is_clamped(library):
    assert library.run("unchecked", inputs("gather", [-9, 4]))[0].tolist() == [10, 13]
    for text in GRAPHS.values():
        assert "cf.assert" not in str(lowered(loads(text), "checks=false"))


def test_the_engines_limit_on_steps_stays_out_of_the_code():
    assert "over the limit" not in str(lowered(loads(GRAPHS["loop"].replace("i32", "i64"))))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_engines_run_the_checks_of_lowered_code(engine):
    module = lowered(loads(GRAPHS["gather"]))
    assert run(module, *inputs("gather", [-4, 3]), engine=engine)[0].tolist() == [10, 13]
    with pytest.raises(AscendError, match="has an index outside an axis of extent 4"):
        run(module, *inputs("gather", [0, 4]), engine=engine)
