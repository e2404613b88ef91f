from pathlib import Path

import numpy as np
import pytest
from support.graphs import run
from support.optional import sample

from ascend_xdsl.dialects.ascend.functions import entry_point
from ascend_xdsl.dialects.ascend.locations import node_name, place_of
from ascend_xdsl.formats import load, loads

DUMPS = Path(__file__).parent / "dumps"
SCHEDULED = ("three_views.txt", "one_view.txt", "row_sums.prototxt")
ROWS = np.arange(40, dtype=np.float16).reshape(5, 8)

SCHEDULED_IR = """
ascir.graph @row_sums(%x: f16)
    axes [z0 = s0, z1 = 6, z0T = tile_outer(z0), z0t = tile_inner(z0) size z0t_size] {
  %load = ascir.load %x offset 1 strides [8, 1] schedule [z0T | z0t, z1] vector [z0t: 16, z1: 1]
      in queue(id 0, buffers 2, depth 2, reuse 0, tensor 1, position vecin) : [s0, 6]
  %cast = ascir.cast %load to f32 schedule [z0T | z0t, z1] vector [z0t: 8, z1: 1]
      in buffer(id 1, tensor 2, position veccalc) cache original
  %sum = ascir.sum %cast dims [1] schedule [z0T | z0t, z1] vector [z0t: 1, z1: 0]
      scratch [max(8192, 32 * z0t_size) id 0]
  %sums = ascir.store %sum schedule [z0T | z0t, z1] vector [z0t: 1, z1: 0]
  ascir.output %sums
}
"""


@pytest.mark.parametrize("name", [*SCHEDULED, "flat_fields.txt"])
def test_each_layout_runs(name):
    tiles = {"z0t_size": 2} if name in SCHEDULED else {}
    (sums,) = run(load(DUMPS / name), ROWS, s0=5, **tiles)
    assert sums.reshape(-1).tolist() == [21, 69, 117, 165, 213]


@pytest.mark.parametrize("name", SCHEDULED)
def test_the_schedule_is_kept(name):
    assert str(load(DUMPS / name)) == str(loads(SCHEDULED_IR))


def test_names_and_lines_survive():
    first = entry_point(load(DUMPS / "three_views.txt")).body.block.first_op
    assert (node_name(first), place_of(first)) == ("g/load", f"{DUMPS / 'three_views.txt'}:32")


def test_a_graph_def_in_a_txt_file():
    inner = (DUMPS / "row_sums.prototxt").read_text().replace("g/sum", "g/和")
    escaped = "".join(
        chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in inner.encode()
    )
    wrapped = f'attr {{ key: "ascgraph" value {{ s: "{escaped}" }} }}'
    text = f"""
        name: "fused" input: "b:0" input: "a:0"
        op {{ name: "out" type: "NetOutput" input: "p:0" input: "q:0" input: "a:-1" }}
        op {{ name: "p" type: "AscGraph" input: "a:0" {wrapped} }}  # Not in dependency order.
        op {{ name: "a" type: "Data" input: "" output_desc {{ dtype: DT_FLOAT }} }}
        op {{ name: "q" type: "AscBackend" input: "b:0" {wrapped} }}
        op {{ name: "b" type: "Data" }}
    """
    module = loads(text, "txt")
    assert "g/和" in map(node_name, module.walk())
    outputs = run(module, ROWS, -ROWS, s0=1, z0t_size=1)
    assert [each.item() for each in outputs] == [-21, 21]


def dump(name, *nodes):
    """A one-view dump of nodes given as `(name, type, attributes, inputs, dtype, stride)`."""
    lines = [f"Graph: {name}", "Sizes:", "Axis:", "  z0(0) : ORIGINAL, size:2, ", "Nodes:"]
    for number, (node, op_type, attributes, inputs, dtype, stride) in enumerate(nodes):
        lines += [f"  {node}: {op_type} ({number})", f"    .ir_attr =  {{{attributes}}}"]
        lines += [f"    .x = {{{inputs}}}"] * bool(inputs) + [f"    .y: {dtype}"]
        view = [".axis = {z0}", ".repeats = (2)", f".strides = ({stride})"]
        lines += [f"        {each}" for each in view if stride]
    return "\n".join(lines) + "\n"


def test_a_vector_func_runs_the_dump_that_follows():
    outer = dump(
        "outer",
        ("x", "Data", ".index = i: 0", "", "int32_t", 0),
        ("load", "Load", "", "x.y", "int32_t", 2),
        ("c", "Scalar", '.value = s: "2"', "", "DT_FLOAT", 0),
        ("vf", "VectorFunc", '.sub_graph_name = s: "body"', "load.y, c.y", "float32", 1),
        ("store", "Store", "", "vf.y", "float32", 1),
        ("out", "Output", ".index = i: 0", "store.y", "float32", 0),
    )
    body = dump(
        "body",
        ("x", "Data", ".index = i: 0", "", "int32_t", 0),
        ("load", "Load", "", "x.y", "int32_t", 2),
        ("c", "Scalar", '.value = s: "2".index = i: 1', "", "float32", 0),
        ("cast", "Cast", "", "load.y", "float32", 1),
        ("mul", "Mul", "", "cast.y, c.y", "float32", 1),
        ("store", "Store", "", "mul.y", "float32", 1),
        ("out", "Output", ".index = i: 0", "store.y", "float32", 0),
    )
    (doubled,) = run(loads(outer + body, "txt", arch="3510"), np.int32([5, 0, 2**24 + 3]))
    assert doubled.tolist() == [10, 2**25 + 8]  # Fused, the cast rounds; alone it would truncate.
    with pytest.raises(ValueError, match="runs 'body'; append that graph's '_Subgraph_' dump"):
        loads(outer, "txt")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ascgraph_data_only.prototxt", "(%x: f32)"),
        ("ascgraph_abs_chain.prototxt", "%Abs5 = ascir.abs %Abs4"),
        ("compute_graph_abs_chain.prototxt", "ascir.load %Data0 : [1024, 1025, 10]"),
        ("dump_axes_only.txt", "z3 = 512, z4 = s1 + s2]"),
        ("dump_data_load.txt", "(%x: i64)"),
        ("dump_load_abs_store.txt", "ascir.store %abs offset 1"),
        ("dump_scalar.txt", "ascir.scalar 11.1 : f32"),
    ],
)
def test_upstreams_dumps_load(name, expected):
    assert expected in str(load(sample(f"ascir/{name}")))


def test_upstreams_gather_runs():
    table = -np.arange(4001, dtype=np.float32)
    indices = np.random.default_rng(0).integers(0, 4001, (100, 1000))
    (found,) = run(load(sample("ascir/dump_gather_abs_store.txt")), table, indices)
    assert np.array_equal(found, indices)
