from pathlib import Path

import pytest
from support.ascir_fuzz import try_one
from support.ascir_scripts import axes, chain, loaded, node, stored

from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError

DUMPS = Path(__file__).parent / "dumps"
GOOD = chain(2)


def refusal(text, extension):
    with pytest.raises(AscendError) as caught:
        loads(text, extension, name="f")
    line = int(caught.value.place.split(":")[1])
    return text.split("\n")[line - 1].strip(), caught.value.cause


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("for i in range(3): pass", "cannot read 'for i in range(3):': a script is never run"),
        ("a = [z for z in [z0]]", "a script is never run"),
        ("a = (", "not valid Python"),
        ("a = ascir.ops.Abz('a', g)", "unknown op 'Abz'; did you mean 'Abs'?"),
        ("a = ascir.ops.Abs()", "wrong arguments for 'ascir.ops.Abs'"),
        ("a = ascir.ops.Abs('a')", "Abs 'a' has no input from a graph"),
        ("a = ascir.ops.Add('a', g)", "Add 'a' has nothing connected to its input x1"),
        ("a = ascir.ops.Split('a', 10**12, g)", "ASCEND_XDSL_MAX_SCRIPT_STEPS"),
        ("n1.x1 = n0.y", "Abs 'g/n1' has an unknown input 'x1'; did you mean 'x'?"),
        ("n1.x = z0", "expected a node's output, found an axis"),
        ("n1.y.stride = [1]", "unknown field 'stride'; did you mean 'strides'?"),
        ("n1.y.size = 8", "expected a list, found 8"),
        ("n1.y.size = [s9]", "unknown name 's9'"),
        ("n1.y.dtype = ascir.dtypes.flaot16", "unknown dtype 'flaot16'"),
        ("a = 2**2**2**40", "an exponent must be a whole number up to 256"),
        ("a = 1 // 0", "division by zero"),
        ("a = " + "-" * 150 + "1", "ASCEND_XDSL_MAX_NESTING"),
        ("a = g.__class__.__init__", "cannot read '__init__'"),
    ],
)
def test_a_bad_statement(line, cause):
    found = refusal(GOOD + line, "py")
    assert found[0] == line
    assert cause in found[1]


@pytest.mark.parametrize(
    ("lines", "name", "cause"),
    [
        ("n1.x = n2.y", "n2", "is part of a cycle, through Abs 'g/n1'"),
        ("n1.y.strides = [8, 1]", "n1", "has 1 axes, the sizes [8] and the strides [8, 1]"),
        ("n1.y.axis = [3]", "n1", "names an axis beyond the 1 of its graph"),
        ("n1.y.size = [9]", "n1", "cannot broadcast [8] to [9]"),
        ("n0.attr.ir_attr.ofset = 1", "n0", "unknown attribute 'ofset'; did you mean 'offset'?"),
        ("n0.attr.ir_attr.offset = '1'", "n0", "needs a size as 'offset'"),
        ("n2_out.y.dtype = ascir.dtypes.int8", "n2_out", "is i8, but is given f32"),
        (node("c", "Load", "8", "1", x="n1.y"), "c", "reads Abs 'g/n1', which is not in memory"),
        (node("c", "Cast", "8", "1", x="n1.y"), "c", "needs a dtype for its output"),
        (node("c", "Scalar", dtype="int8", attrs={"value": "'a'"}), "c", "is not a number"),
        (node("d", "Data", dtype="int8", attrs={"index": 0}), "d", "but not its dtype f32"),
        ("c = ascir.ops.AscBackend('c', g, g)", "c", "wraps a graph that holds it"),
        ("g = ascir.HintGraph('h')\n" + node("c", "Output", x="n2_store"), "c", "not in its graph"),
    ],
)
def test_a_bad_node(lines, name, cause):
    found = refusal(GOOD + lines, "py")
    assert found[0].startswith(f"{name} = ascir.ops.")
    assert cause in found[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "builds no ascir.HintGraph"),
        (GOOD[: GOOD.index("n2_store =")], "has no Output; is the file cut short?"),
        (GOOD + "a = g.create_size('a')\n" + "a = Max(a, a + 1)\n" * 60, "MAX_SIZE_LENGTH"),
        (GOOD + "a = g.create_size('a')\n" + "a = a // 2\n" * 200, "MAX_NESTING"),
        ("def f():\n    f()\nf()", "MAX_NESTING"),
        (
            "def f0(): pass\n"
            + "".join(f"def f{i + 1}(): f{i}(); f{i}()\n" for i in range(60))
            + "f60()",
            "MAX_SCRIPT_STEPS",
        ),
    ],
    ids=["empty", "cut short", "doubling size", "deep size", "recursion", "doubling calls"],
)
def test_a_script_that_is_too_little_or_too_much(text, cause):
    assert cause in refusal(text, "py")[1]


def test_a_product_of_many_sums_is_not_multiplied_out():
    size = "*".join(f"(s{i} + 1)" for i in range(40))
    text = axes(8, symbols=[f"s{i}" for i in range(40)]) + loaded("x", 0, size, "1")
    assert "shape [8]" in str(loads(text + stored("x", 0, "8", "1"), "py"))


def test_a_script_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    for line in (f"open({str(marker)!r}, 'w')", f"import os\nos.mkdir({str(marker)!r})"):
        assert "unknown" in refusal(GOOD + line, "py")[1]
    loads(GOOD + f"print(open({str(marker)!r}, 'w'))", "py")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "where", "cause"),
    [
        ("three_views.txt", "{g/cast.y}", "{g/cats.y}", "[3] g/sum", "did you mean 'g/cast'?"),
        ("three_views.txt", "{g/cast.y}", "{g/cast.y[1]}", "[3] g/sum", "does not have"),
        ("three_views.txt", "{g/load.y}", "{g/sum.y}", "[3] g/sum", "is part of a cycle"),
        ("three_views.txt", "[2] g/cast", "[2] g/load", "[2] g/load", "the node on line 32"),
        ("three_views.txt", "((8 * z0t_size), 8", "(9, 8", "[1] g/load", "which no split of z0"),
        ("three_views.txt", "End of Dump", "", "", "is the file cut short?"),
        ("one_view.txt", "size:6", "size:6 +", "z1(1)", "cannot read the size '6 +'"),
        ("one_view.txt", "size:6", "size:Pow(2, Pow(2, 99))", "z1(1)", "an exponent must be"),
        ("one_view.txt", "size:6", "size:Sqrt(s0)", "z1(1)", "unknown size function 'Sqrt'"),
        ("one_view.txt", "loop_axis = z0T", "loop_axis = q", ".loop_axis", "unknown axis 'q'"),
        ("flat_fields.txt", "float16", "flaot16", ".y.dtype", "unknown dtype 'flaot16'"),
        ("flat_fields.txt", "g/cast: Cast", "g/cast Cast", "g/cast", "cannot read the line"),
        ("row_sums.prototxt", "dtype: 1", "dtype: 99", "outputs", "unknown dtype number 99"),
        ("row_sums.prototxt", "id: 1 ", 'id: "x" ', "axis", "'id' must be a whole number"),
        ("row_sums.prototxt", 'graph_name: "row_sums"\n', "a {", "a {", "is the file cut short?"),
        ("row_sums.prototxt", "tiling_key", "a {" * 200, "a {", "ASCEND_XDSL_MAX_NESTING"),
        ("row_sums.prototxt", "asc_graph_attr {", "ir_version: 3 a {", "ir_version", "ONNX"),
    ],
)
def test_a_bad_dump(name, old, new, where, cause):
    found = refusal((DUMPS / name).read_text().replace(old, new, 1), "txt")
    assert found[0].startswith(where)
    assert cause in found[1]


def test_damaged_files_load_or_get_one_error():
    assert 20 < sum(map(try_one, range(300))) < 200
