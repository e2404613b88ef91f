import ast
import json

import pytest
from support.graphs import assert_same_bits, run
from support.inductor import CASE_NAMES, Case
from support.optional import sample
from support.random_graphs import random_graph

from ascend_xdsl.dialects.ascend.functions import entry_point, input_names
from ascend_xdsl.dialects.ascend.locations import location, node_name
from ascend_xdsl.dialects.ascir.opaque import VectorFuncOp
from ascend_xdsl.dialects.ascir.tables import TableOp
from ascend_xdsl.formats import load, loads
from ascend_xdsl.formats.ascir.writer import write_script
from ascend_xdsl.numerics.errors import AscendError


def reread(module):
    return loads(write_script(module), "py")


@pytest.mark.parametrize("name", CASE_NAMES)
def test_inductors_scripts_come_back_the_same(name):
    module = Case.named(name).load()
    again = reread(module)
    assert str(again) == str(module)
    assert [*map(node_name, again.walk())] == [*map(node_name, module.walk())]


def test_gather_keeps_its_views_on_data_nodes():
    module = load(sample("ascir/dump_gather_abs_store.txt"))
    assert "ops.Load" not in write_script(module)
    assert str(reread(module)) == str(module)


@pytest.mark.parametrize(
    "size",
    [
        "-2 * n + 3 * (m ceildiv 4) - 1",
        "(n - m) ceildiv 8",
        "(n * m) floordiv (m mod 3 + 1)",
        "max(1, n, min(m, 7))",
        "n / (2 * m) + 1 / 2",
        'pow(2, n) - "a b" * ascir',
    ],
)
def test_sizes_come_back_the_same(size):
    module = loads(f"""ascir.graph @g(%a: f64) axes [z0 = 4] {{
        %x = ascir.load %a offset {size} : [4]
        %first = ascir.store %x strides [2]
        %y = ascir.store %x into %first offset 1 strides [2]
        ascir.output %y
    }}""")
    assert str(reread(module)) == str(module)


@pytest.fixture(scope="module")
def written_graphs():
    found = []
    for seed in range(80):
        graph = random_graph("ascir", seed, without=[VectorFuncOp, TableOp])
        try:
            found.append((graph, write_script(graph.module)))
        except AscendError as error:
            assert "cannot be written to a script" in str(error)
    assert len(found) > 40
    return found


def test_random_graphs_compute_the_same(written_graphs):
    for graph, script in written_graphs:
        expected = run(graph.module, *graph.inputs, **graph.bindings)
        actual = run(loads(script, "py"), *graph.inputs, **graph.bindings)
        assert_same_bits(actual, expected)


def test_scripts_use_only_what_upstream_registers(written_graphs):
    facts = json.loads(sample("../reference/ascir_ops.json").read_text())["ops"]
    allowed = {"AscBackend": {"x", "y"}} | {
        op["name"]: {
            "sched",
            *op["attrs"],
            *(each["name"] for each in op["inputs"] + op["outputs"]),
        }
        for op in facts
        if "ops" in op["python"]
    }
    for _, script in written_graphs:
        nodes = {}
        for statement in ast.parse(script).body:
            target, _, value = ast.unparse(statement).partition(" = ")
            path = [part for part in target.split(".") if part not in ("attr", "ir_attr")]
            if value.startswith("ascir.ops."):
                nodes[target] = allowed[value.split(".")[2].partition("(")[0]]
            elif path[0] in nodes:
                assert path[1].partition("[")[0] in nodes[path[0]], target


def test_names_stay_text():
    hostile = "x')\nimport os #\\"
    module = loads("""ascir.graph @"a'\\nb"(%a: f32) axes ["class" = 4] {
        %x = ascir.load %a : [4]
        %y = ascir.store %x
        ascir.output %y
    }""")
    entry_point(module).body.block.first_op.location = location(None, name=hostile)
    again = entry_point(reread(module))
    assert (again.sym_name.data, again.axes[0].name) == ("a'\nb", "class")
    assert (input_names(again), node_name(again.body.block.first_op)) == (["a"], hostile)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "%z = ascir.cast %x to f16 mode floor",
            "it has 'mode floor', and upstream's Cast from f32",
        ),
        ("%z = ascir.cast %x to f16 saturate", "has 'saturate false'"),
        ("%z = ascir.abs %x schedule [z0 |]", "apply ascir-unschedule first"),
        ("%z = ascir.ub2ub %x", "ascir.ops has no Ub2ub"),
        ("%z = ascir.store %x into %a", "'into' must be the result of a store"),
        ("%z = ascir.index_expr n + 1 : i32", "IndexExpr takes the name of one size, not n + 1"),
        ("%z = ascir.load %a offset abs(n) : [4]", "a script has no 'abs'"),
    ],
)
def test_what_a_script_cannot_say_is_refused(line, cause):
    text = f"""ascir.graph @g(%a: f32) axes [z0 = 4] {{
        %x = ascir.load %a : [4]
        {line}
        ascir.output
    }}"""
    with pytest.raises(AscendError) as caught:
        write_script(loads(text, name="g.mlir"))
    assert caught.value.place == "g.mlir:3:9"
    assert cause in caught.value.cause
