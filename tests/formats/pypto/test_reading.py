"""The reader's rules, each on a small dump with values worked out by hand."""

import json

import numpy as np
import pytest
from support.commands import invoke
from support.graphs import ENGINES, run
from support.pypto import (
    BT,
    DDR,
    F16,
    I8,
    I32,
    L0C,
    L1,
    LOST,
    U64,
    UB,
    Graph,
    call,
    copy,
    partitioned,
    view,
)

from ascend_xdsl.dialects.ascend.sizes import evaluate
from ascend_xdsl.formats import load, loads
from ascend_xdsl.formats.pypto import dump_steps
from ascend_xdsl.formats.pypto.expressions import Expressions
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.tools.run import main as ascend_run

X = np.arange(10, dtype=np.float32)


def values(graph, *inputs, **options):
    module = graph.load() if isinstance(graph, Graph) else graph
    return [each.tolist() for each in run(module, *inputs, **options)]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ([0, 2**64 - 3], -3),
        ([2, 6, 2, 1, 1, "i", 0, 2], -3),  # -7 / 2, as in C
        ([2, 7, 2, 1, 1, "i", 0, 2], -1),
        ([2, 4, 0, 1, 1, "i"], -6),
        ([2, 17, 3, 0, 9, 1, "i", 0, 8], 7),
        ([2, 15, 0, 9, 1, "i"], 9),
        ([2, 20, 2, 10, 1, "i", 0, 7, 2, 2, 0, 0], 1),
        (call("GetViewValidShapeDim", 10, "i", 4), 3),
        (call("GetViewValidShapeDim", call("GetViewValidShapeDim", 10, "i", 4), 4, 4), 0),
        (call("GetInputShapeDim", "ARG_t", 1), 2),
        (call("GetInputData", "ARG_t", "RUNTIME_int32_t", 0, 1), 6),
        (call("GetInputDataInt32Dim2", "ARG_t", 0, 0), 5),
        (call("TernaryOP", call("IsLoopBegin", "i", 7), 3, 4), 3),
        (call("GetTensorDataInt32Dim2", 4, 0, 0, "address", 0, 1), 11),
        (call("GetHcclRankId", 0), 12),
    ],
)
def test_expressions(written, expected):
    bindings = {"i": 7, "ARG_t": np.array([[5, 6]]), "tensor_data4": 11, "GetHcclRankId_0": 12}
    assert evaluate(Expressions().read(written), bindings) == expected


def test_the_numbering_of_2025():
    g = Graph()
    rows = [2, 16, 0, 3, 2, 18, 3, 1, "RUNTIME_GetInputShapeDim", 1, "ARG_x", 0, 0]  # min(3, dim)
    g.op("VIEW", [g.input("x", [-1])], g.output("y", [4]), view([0], [rows]))
    assert values(g, X) == [[0, 1, 2]]


def test_ops_are_sorted_and_offsets_count_from_the_raw_tensor():
    g = Graph()
    x, y = g.input("x", [10]), g.output("y", [4])
    window, part = g.tensor([6], offset=[4], raw={"rawshape": [10]}), g.tensor([2])
    g.op("ASSEMBLE", [part], y, view([2]))
    g.op("VIEW", [window], part, view([7]))
    g.op("VIEW", [x], window, view([4]))
    assert values(g, X) == [[0, 0, 7, 8]]


def test_inputs_and_outputs_keep_their_order_and_names():
    g = Graph()
    a, b = g.input("权重", [1]), g.input("权重", [1])
    g.op("SUB", [b, a], g.output("差", [1]), fields={"file": "核.py", "line": 7})
    kernel = prepare(g.load())
    assert [each.name for each in kernel.inputs + kernel.outputs] == ["权重", "权重@2", "差"]
    assert kernel([1], [5])[0] == 4


@pytest.mark.parametrize("engine", ENGINES)
def test_atomic_writes_follow_the_plain_ones(engine):
    g = Graph()
    x, y = g.input("x", [2]), g.output("y", [3])
    g.op("ASSEMBLE", [x], y, view([1]), _atomic_add=1)
    g.op("ASSEMBLE", [x], y, view([0]))
    g.op("ATOMIC_RMW", [x], y, view([0]), _rmw_mode=2)
    assert values(g, [5, 7], engine=engine) == [[5, 7, 7]]


def test_assemble_ssa_starts_from_the_old_tensor_if_there_is_one():
    g = Graph()
    x, old = g.input("x", [1]), g.input("old", [3])
    g.op("ASSEMBLE_SSA", [x, old], g.output("y", [3]), view([1]))
    undriven = g.op("VIEW", [g.tensor([3])], g.tensor([3]), view([0]))
    g.op("ASSEMBLE_SSA", [x, undriven], g.output("z", [3]), view([2]))
    assert values(g, [9], [1, 2, 3]) == [[1, 9, 3], [0, 0, 9]]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_view_reads_bytes_but_a_move_converts(engine):
    g = Graph()
    x = g.input("x", [2], F16)
    g.op("VIEW_TYPE", [x], g.output("bits", [1], I32))
    g.op("VIEW", [x], g.output("bias", [2]), view([0], memory=BT))
    assert values(g, [1, -2], engine=engine) == [[0xC0003C00 - 2**32], [1, -2]]


def test_tiles_of_an_update_build_on_each_other():
    g = Graph()
    cache, y = g.input("cache", [3, 1]), g.output("y", [3, 1])
    for name in "ab":
        g.op("INDEX_OUTCAST", [g.input(name, [1, 1]), g.input(f"{name}_at", [1, 1], I32), cache], y)
    assert values(g, [[1], [2], [3]], [[8]], [[2]], [[9]], [[0]]) == [[[9], [2], [8]]]


def test_a_transpose_with_a_move_folded_in():
    g = Graph()
    x, y = g.input("x", [2, 4], memory=DDR), g.output("y", [2, 3], memory=DDR)
    tile = g.tensor([2, 2], memory=UB)
    g.op("TRANSPOSE_MOVEIN", [x], tile, copy(0, [0, 2], [2, 2]), _shape=[0, 1])
    g.op("TRANSPOSE_MOVEOUT", [tile], y, copy(1, [0, 1], [2, 2]), _shape=[0, 1])
    assert values(g, X[:8].reshape(2, 4)) == [[[0, 2, 3], [0, 6, 7]]]


def test_padding_and_block_broadcasts_leave_a_column_a_column():
    g = Graph()
    x = g.input("x", [2, 3])
    column = g.op("ROWMAX_SINGLE", [x], g.tensor([2, 8], memory=UB, validshape=[2, 1]), _AXIS=1)
    block = g.op("BRCB", [column], g.tensor([2, 8], memory=UB, valid=[2, 8]))
    g.op("SUB", [x, block], g.output("y", [2, 3]), brcb_idx=2)
    assert values(g, [[1, 2, 4], [7, 3, 5]]) == [[[-3, -2, 0], [0, -4, -2]]]


def test_an_output_that_shares_its_memory_with_another_shape():
    g = Graph()
    x = g.input("x", [4])
    y = g.output("y", [2, 2], memory=DDR)
    g.op("COPY_OUT", [x], g.tensor([4], raw={"actual_rawmagic": y}), copy(1, [0], [4]))
    assert values(g, X[:4]) == [[[0, 1], [2, 3]]]


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize("per_channel", [False, True])
def test_a_tiled_product_is_scaled_once_at_the_end(is_late, per_channel):
    g, half = Graph(), 0x3F000000
    a, b, c = (g.input(name, [1, 1], I8) for name in "abc")
    scales = [g.input("scale", [1, 1], U64)] if per_channel else []
    first, last = (g.tensor([1, 1], I32 if is_late else F16, memory=L0C) for _ in range(2))
    stamps = {"_relu_type": 1, "_scale_value": {"value": 0 if per_channel else half}}
    g.op("A_MUL_B", [a, b, *scales * (not is_late)], first, **stamps)
    g.op("A_MULACC_B", [c, c, first], last)
    g.op("COPY_OUT", [last, *scales * is_late], g.output("y", [1, 1], F16), copy(1, [0, 0], [1, 1]))
    inputs = [[[-101]], [[99]], [[100]], [[half]]][: 3 + per_channel]
    assert values(g, *inputs) == [[[(-9999 + 10000) / 2]]]


def test_lost_constants_are_bound_or_found_in_the_text_twin(tmp_path):
    g = Graph()
    x = g.input("x", [2, 2])
    g.op("MAXS", [x], g.output("y", [2, 2]), fields={"line": 4}, SCALAR={"value": None})
    g.op("TRIUL", [x], g.output("z", [2, 2]), DYN_SCALAR=LOST, is_upper=True)
    (path := tmp_path / "dump.json").write_text(g.text())
    square, expected = [[1, 2], [3, 4]], [[[np.inf] * 2] * 2, [[0, 2], [0, 0]]]
    with pytest.raises(AscendError, match=r"lost its constant.*'maxs_line4=\[VALUE\]'"):
        values(load(path), square)
    kernel = prepare(load(path), engine="jit", bindings={"triul_10001_diagonal": 1})
    assert kernel(square, bindings={"maxs_line4": [3]})[0].tolist() == [[3, 3], [3, 4]]
    assert [y.tolist() for y in kernel(square, bindings={"maxs_line4": [np.inf]})] == expected
    status, text = invoke(
        ascend_run, f"{path} --bind maxs_line4=[inf] --bind triul_10001_diagonal=1"
    )
    assert status == 0 and "[inf, inf]" in text
    path.with_suffix(".tifwkgr").write_text(
        f"Function {json.loads(g.text())['functions'][0]['func_magicname']}[1] 7 STATIC {{\n"
        "%2 = !10000 MAXS(g:-1) %1 #SCALAR{inf}\n"
        "%3 = !10001 TRIUL(g:-1) %1 #DYN_SCALAR{1} #is_upper{1}"
    )
    assert values(load(path), square) == expected


def test_a_tile_of_a_range_starts_at_its_window_or_must_be_bound():
    def tile(**fields):
        g = Graph()
        y = g.output("y", [2])
        g.tensor([1])
        part = g.op("RANGE", [], g.tensor([2], **fields), DYN_SCALAR=LOST, _START=1.0, _STEP=2.0)
        g.op("ASSEMBLE", [part], y, view([0]))
        return g

    assert values(tile(offset=[4], raw={"rawshape": [6]})) == [[9, 11]]
    with pytest.raises(AscendError, match="'range_10000_first' is not bound"):
        values(tile())


def test_lost_write_offsets_come_from_the_pass_before(tmp_path):
    def dump(opcode, attrs, name):
        g = Graph()
        y = g.output("y", [2], memory=L1)
        for tile, attr in zip("ab", attrs, strict=True):
            g.op(opcode, [g.input(tile, [1], memory=L0C)], y, attr)
        (path := tmp_path / "Pass_19_GenerateMoveOp" / name).parent.mkdir(exist_ok=True)
        path.write_text(g.text())
        return path

    after = dump("L0C_COPY_L1", [copy(0, [0], [1], L1)] * 2, "After_019_GenerateMoveOp_f.json")
    with pytest.raises(AscendError, match="'l0c_copy_l1_10000_to0' is not bound"):
        values(load(after), [1], [2])
    dump("ASSEMBLE", [view([1]), view([0])], "Before_019_GenerateMoveOp_f.json")
    assert values(load(after), [1], [2]) == [[2, 1]]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_root_finds_its_leaves_beside_it(tmp_path, engine):
    stem = "After_027_SubgraphToFunction_f_5"
    shell = tmp_path / f"{stem}.json"
    names = [shell.name, f"{stem}_ROOT.json", f"{stem}_LEAF_program_id_00_7.json"]
    for graph, name, lacking in zip(
        partitioned(), names, ("_ROOT", r"_LEAF_\*_7", ""), strict=True
    ):
        (tmp_path / name).write_text(graph.text())
        if lacking:
            with pytest.raises(AscendError, match=f"must lie beside it, in '{stem}{lacking}.json'"):
                load(shell)
    assert values(load(shell), X, engine=engine) == [(2 * X).tolist()]
    parameters = {"param2": 3, "param5": 2, "param7": 8, "param10": 2}
    assert values(load(tmp_path / names[2]), X, **parameters) == [[0] * 8 + [6, 8]]


def test_a_program_stands_for_its_only_body_and_names_several():
    def program(*callees):
        entry, other = Graph("entry"), Graph("other", hash="3")
        other.op("ABS", [other.input("x", [10])], other.output("y", [10]))
        x, y = entry.tensor([10]), entry.tensor([10])
        for callee in callees:
            entry.op("CALL", [x], y, [0, 0, 0], {"calleehash": callee})
        return loads(entry.text(*partitioned(), other), "json")

    assert values(program("8"), X) == [(2 * X).tolist()]
    assert prepare(program("8", "3"), function="other")(-X)[0].tolist() == X.tolist()
    with pytest.raises(AscendError, match=r"choose a body with --function: f_5, other$"):
        values(program("8", "3"), X)


@pytest.mark.parametrize(
    ("opcode", "cause"),
    [("NEW_OP", "NEW_OP cannot be run"), ("CONV2D", "convolution"), ("SHMEM_GET", "other devices")],
)
def test_an_op_without_a_meaning_loads_and_is_refused_by_name(opcode, cause):
    g = Graph()
    g.op(opcode, [g.input("x", [1])], g.output("y", [1]), fields={"file": "k.py", "line": 3}, _n=2)
    assert "op_attr_n" in str(loads(str(g.load())))
    with pytest.raises(AscendError, match=rf"k.py:3: 'tile.\w+' \(!10000\) .*{cause}"):
        values(g, [1])


def test_the_steps_of_a_folder_come_in_the_order_in_which_they_ran(tmp_path):
    with pytest.raises(AscendError, match="holds no Before_"):
        dump_steps(tmp_path)
    passes = [(0, "DynAttrToStatic"), (0, "RemoveRedundantReshape"), (10, "B"), (2, "A")]
    for number, name in passes:
        (folder := tmp_path / "output" / f"Pass_{number:02}_{name}").mkdir(parents=True)
        for function in ("a_12", "b_8", "b_8_ROOT", "PROGRAM_ENTRY"):
            for when in ("Before", "After")[name == "B" :]:
                (folder / f"{when}_{number:03}_{name}_{function}.json").touch()
    steps = dump_steps(tmp_path)
    order = ["RemoveRedundantReshape", "A", "B", "DynAttrToStatic"]
    assert [step[:2] for step in steps] == [(n, f) for f in ("b_8", "a_12") for n in order]
    assert steps[2].before == steps[1].after


def test_a_move_into_a_window_that_nothing_reads_writes_its_raw_tensor():
    g = Graph()
    x, y, whole = g.input("x", [4]), g.output("y", [4]), g.tensor([4], memory=DDR)
    for start in (0, 2):
        half = g.op("VEC_DUP", [], g.tensor([2], memory=UB), SCALAR=start + 1.0)
        g.op("COPY_OUT", [half], g.tensor([2], memory=DDR, rawtensor=whole), copy(1, [start], [2]))
    g.op("ASSEMBLE", [x], whole, view([0]), _atomic_add=1)
    g.op("ASSEMBLE", [whole], y, view([0]))
    (result,) = prepare(g.load())(np.float32([10, 20, 30, 40]))
    assert result.tolist() == [11, 21, 33, 43]
