import subprocess
import sys

import numpy as np
import pytest
from support.ascir_scripts import axes, chain, loaded, node, stored
from support.graphs import run
from support.optional import ROOT

from ascend_xdsl.dialects.ascend.attributes import architecture_of
from ascend_xdsl.dialects.ascend.functions import entry_point, input_names, output_names
from ascend_xdsl.dialects.ascend.locations import node_name, place_of
from ascend_xdsl.formats import load, loads

X = np.arange(6, dtype=np.float32).reshape(2, 3)
INDUCTOR_FOOT = "fuser = Autofuser(AutofuserOptions(graph_type=1))\nfuser.schedule(g)\n"


def read(text, arch=None):
    return loads(text, "py", name="s.py", arch=arch)


def results(text, *inputs, **bindings):
    return [each.reshape(-1).tolist() for each in run(read(text), *inputs, **bindings)]


def test_the_example_joins_its_inputs():
    x, y = np.full((2, 32), 0.1, np.float16), np.full((2, 96), -3, np.float16)
    (joined,) = run(load(ROOT / "examples/cast_concat.py"), x, y, ks0=2)
    assert np.array_equal(joined, np.concatenate([x, y], 1))


def test_names_and_lines_survive():
    graph = entry_point(read(chain(1)))
    absolute = list(graph.body.ops)[1]
    line = chain(1).split("\n").index("n1 = ascir.ops.Abs('g/n1', g)") + 1
    assert (node_name(absolute), place_of(absolute)) == ("g/n1", f"s.py:{line}")
    assert (input_names(graph), output_names(graph)) == (["n0_in"], ["n1_out"])


@pytest.mark.parametrize(
    ("size", "floored", "exact"),
    [
        ("3*((n/2))", "3 * (n floordiv 2)", "(3 * n) / 2"),
        ("Ceiling((Rational(1 , 2) * n))", "n ceildiv 2", "n ceildiv 2"),
        ("floor((n + 7)/8)", "(n + 7) floordiv 8", "(n + 7) floordiv 8"),
        ("Max(1, n, n**2 - 4)", "max(1, n, n * n - 4)", "max(1, n, n * n - 4)"),
        ("ModularIndexing(n, 2, 5)", "(n floordiv 2) mod 5", "(n floordiv 2) mod 5"),
        ("-n % ascir.SizeExpr(4) + ascir.SizeExpr()", "(-n) mod 4 + 1", "(-n) mod 4 + 1"),
    ],
)
def test_the_slash_floors_only_in_inductors_scripts(size, floored, exact):
    text = axes(size, symbols=["n"]) + loaded("x", 0, "4", "1") + stored("x", 0, "4", "1")
    assert str(entry_point(read(text + INDUCTOR_FOOT)).axes[0].size) == floored
    assert str(entry_point(read(text)).axes[0].size) == exact


def test_views_give_the_permutation_and_the_reduced_dimension():
    text = axes(3, 2, 4) + loaded("x", 0, "2, 3, 1", "3, 1, 0", on="z1, z0, z2")
    text += node("t", "Transpose", "3, 2, 1", "2, 1, 0", x="x.y")
    text += node("b", "Broadcast", "3, 2, 4", "8, 4, 1", x="t")
    text += node("sum", "Sum", "3, 1, 1", "1, 0, 0", x="b.y") + stored(
        "sum", 0, "3, 1, 1", "1, 0, 0"
    )
    assert "perm [1, 0, 2]" in str(read(text))
    assert results(text, X) == [[12, 20, 28]]


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        ("-inf", "float16", -np.inf),
        ("1e-06", "float32", np.float32(1e-6)),
        ("True", "uint8", 1),
        ("9007199254740993", "int64", 9007199254740993),
        ("-2.75", "int32", -2),
    ],
)
def test_a_scalar_is_stored_directly(value, dtype, expected):
    text = axes(2) + node("c", "Scalar", dtype=dtype, attrs={"value": repr(value)})
    assert results(text + stored("c", 0, "2", "1")) == [[expected] * 2]


def test_a_scalar_is_reduced_over_its_loops():
    text = axes(2, 5) + node("c", "Scalar", dtype="float32", attrs={"value": "'1.5'"})
    text += node("s", "Sum", "2, 1", "1, 0", x="c.y") + stored("s", 0, "2, 1", "1, 0")
    assert results(text) == [[7.5, 7.5]]


def test_run_time_scalars_and_sizes():
    text = axes("n", symbols=["m", "n"]) + loaded("x", 1, "n", "1")
    text += node("k", "ScalarData", dtype="float32", attrs={"index": 0})
    text += node("e", "IndexExpr", dtype="float32", attrs={"expr": 1})
    text += node("a", "Mul", "n", "1", x1="x.y", x2="k.y") + node(
        "b", "Add", "n", "1", x1="a", x2="e"
    )
    assert results(text + stored("b", 0, "n", "1"), np.float32([10]), X, n=2) == [[2, 12]]


@pytest.mark.parametrize(
    "outputs",
    [
        node("out", "Output", attrs={"index": 0}, x="[low.y, high.y]"),
        node("o1", "Output", attrs={"index": 0}, x="high")
        + node("o2", "Output", attrs={"index": 0}, x="low"),
    ],
)
def test_several_stores_fill_one_output(outputs):
    text = axes(3) + loaded("x", 0, "3", "1") + node("neg", "Neg", "3", "1", x="x.y")
    text += node("low", "Store", "3", "2", x="x.y") + node("high", "Store", "3", "2", x="neg.y")
    assert results(text + "high.y.offset = 1\n" + outputs, X + 1) == [[1, -1, 2, -2, 3, -3]]


def test_a_workspace_is_known_by_its_name():
    text = (
        axes(3) + "again = ascir.ops.Workspace('g/w', g)\n" + node("y", "Load", "3", "2", x="again")
    )
    text += stored("y", 0, "3", "1") + loaded("x", 0, "6", "1")
    text += node("s", "Store", "6", "1", x="x.y") + node("w", "Workspace", x="s.y")
    assert results(text, X) == [[0, 2, 4]]


def test_split_and_nodes_that_join_late():
    text = axes(2, 3) + "s = ascir.ops.Split('s', 2)\nneg = ascir.ops.Neg('neg')\nneg.x = s.y[1]\n"
    text += loaded("x", 0, "2, 3", "3, 1") + "s.x = x\n"
    for i, width in enumerate((1, 2)):
        text += f"s.y[{i}].axis = [z0, z1]\ns.y[{i}].size = [2, {width}]\n"
    assert results(text + stored("neg", 0, "2, 2", "2, 1"), X) == [[-1, -2, -4, -5]]


def test_an_axis_map_splits_views():
    text = axes(6, 2, 3) + loaded("x", 0, "6", "2") + stored("x", 0, "6", "1")
    printed = str(read(text + "g.set_axis_map({z0: [z1, z2]})\n"))
    assert "ascir.load %x_in strides [6, 2] : [2, 3] axes [1, 2]" in printed


API_SCRIPT = """
import autofuse.ascir_api as api
from pyautofuse import ascir

def make(name, slope=0.5):
    graph = ascir.HintGraph(name)
    z = [graph.create_axis("z0", 2), graph.create_axis("z1", 3)]
    a, b = api.Data(graph, dtype=ascir.dtypes.float32), api.Data(graph, dtype=0)
    column = api.Load(graph, b, offset=1, axis=z, size=[2, 1])
    d = api.Sub(graph, api.Load(graph, a, axis=z), column, axis=z)
    leaky = api.LeakyRelu(graph, d, negative_slope=slope, axis=z)
    api.Output(graph, api.Store(graph, leaky, axis=z))
    top = api.Max(graph, d, axis=z, size=[2, 1])
    api.Output(graph, api.Store(graph, top, axis=z, size=top.size))
    return graph

if __name__ == "__main__":
    fused = ascir.FusedGraph("fused")
    p, q = ascir.ops.Data("p", fused), ascir.ops.Data("q", fused)
    first = ascir.ops.AscBackend("first", make("inner"), fused)
    first.x = [q, p]
    last = first
    # MORE
    out0 = ascir.ops.Output("out0")
    out0.x = [last.y[1]]
    out1 = ascir.ops.Output("out1")
    out1.x = last.y[0]
    print(ascir.utils.debug_str(fused))
"""


def test_a_fused_graph_that_only_reorders_is_unwrapped():
    assert len(read(API_SCRIPT).ops) == 1
    assert results(API_SCRIPT, np.float32([0, 2, 1]), X) == [[0, 4], [-1, -0.5, 0, 2, 3, 4]]


def test_graphs_hand_buffers_on():
    more = (
        'last = ascir.ops.AscGraph("last", make("inner", slope=-1.0))\n    last.x = [first.y[0], p]'
    )
    text = API_SCRIPT.replace("# MORE", more)
    assert len(read(text).ops) == 3
    assert results(text, np.float32([0, 2, 1]), X) == [[-2, 3], [3, 2.5, 2, 1, 2, 3]]


def unary(op_type, dtype="float32", to=None, foot="g.infer_dtypes()\n"):
    text = (
        axes(6) + loaded("x", 0, "6", "1", dtype) + node("y", op_type, "6", "1", dtype=to, x="x.y")
    )
    return text + stored("y", 0, "6", "1") + foot


@pytest.mark.parametrize(
    ("text", "given", "expected"),
    [
        (unary("Abs"), None, "2201"),
        (unary("Sin"), None, "3510"),
        (unary("Sin"), "2201", "2201"),
        (unary("Abs", "bf16"), None, "3510"),
        (unary("Abs", "bf16", foot=""), None, "2201"),
        (unary("Abs", foot="ascir.utils.set_platform('5102', 8, 4096)"), None, "5102"),
        (unary("Abs", foot="ascir.utils.set_platform('5102', 8, 4096)"), "2201", "2201"),
    ],
)
def test_the_architecture(text, given, expected):
    assert architecture_of(read(text, given)).name == expected


@pytest.mark.parametrize(
    ("text", "arch", "line"),
    [
        (unary("LogicalNot"), "2201", "ascir.logical_not %x to f32\n"),
        (unary("LogicalNot"), "3510", "ascir.logical_not %x\n"),
        (unary("Cast", to="float16"), "2201", "ascir.cast %x to f16\n"),
        (unary("Cast", to="int16"), "2201", "ascir.cast %x to i16 mode trunc saturate\n"),
        (unary("Cast", "int32", "float32"), "2201", "ascir.cast %x to f32 mode rint\n"),
        (unary("Cast", "int32", "float32"), "3510", "ascir.cast %x to f32 mode trunc\n"),
    ],
)
def test_dtypes_and_roundings_follow_the_architecture(text, arch, line):
    assert line in str(read(text, arch))


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "图 1.PY"
    text = "# 注释\n" + chain(1).replace("g/n0_in", "g/输入")
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert input_names(entry_point(load(path))) == ["输入"]
    assert run(load(path), np.float32([-1] * 8))[0].tolist() == [1] * 8


def test_a_long_chain_needs_no_recursion_and_no_sympy(tmp_path):
    (path := tmp_path / "chain.py").write_text(chain(1100))
    code = (
        "import sys; from ascend_xdsl.formats import load; load(sys.argv[1]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert "ascend_xdsl.formats.ascir.script" in modules
    assert "sympy" not in modules
