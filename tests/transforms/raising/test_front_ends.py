"""What torch-mlir and JAX export runs as it is, and raised, and gives their own outputs."""

import re
import shlex
from collections import Counter

import numpy as np
import pytest
from support.commands import invoke
from support.graphs import assert_same_bits, run
from support.linalg_samples import IN_TORCH_MLIRS_DIALECT, NAMES, Exported
from support.mlir import mlir_opt
from support.optional import sample

from ascend_xdsl.formats import load, loads
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.tools import diff
from ascend_xdsl.tools import run as ascend_run
from ascend_xdsl.transforms.pipelines import apply_pipeline

RAISE = "ascend-raise-to-ascir"


@pytest.mark.parametrize("name", NAMES)
def test_it_runs_as_it_is_raised_and_scheduled(name):
    case = Exported(name)
    case.check(as_it_is := run(case.module, *case.inputs))
    assert_same_bits(run(case.module, *case.inputs, engine="jit"), as_it_is)
    graph = loads(str(apply_pipeline(case.module, RAISE)))
    assert {op.dialect_name() for op in graph.walk()} == {"builtin", "ascir"}
    case.check(run(graph, *case.inputs))
    scheduling = "ascir-optimize,ascir-auto-schedule,ascir-check-schedule"
    case.check(run(graph, *case.inputs, passes=scheduling))


def test_torch_mlirs_own_dialect_is_refused_by_name():
    with pytest.raises(AscendError, match=r"graph.mlir:18:5: 'tm_tensor.scan' is in torch-mlir's"):
        load(sample(f"linalg/{IN_TORCH_MLIRS_DIALECT}/graph.mlir"))


@pytest.mark.parametrize("name", ["torch_rope_cat", "jax_softmax", "torch_embedding"])
@pytest.mark.parametrize("rows", [[1], [0, 1, 1, 0, 1]])
def test_a_dynamic_size_comes_from_the_input(name, rows):
    case = Exported(name)
    (whole,) = run(case.module, *case.inputs)
    for passes in ("", f"{RAISE},ascir-auto-schedule"):
        (part,) = run(case.module, case.inputs[0][rows], *case.inputs[1:], passes=passes)
        assert part.shape == whole[rows].shape
        assert part.tobytes() == whole[rows].tobytes()


@pytest.mark.parametrize(
    "name",
    [
        "jax_softmax",
        "torch_softmax",
        "jax_causal_attention",
        "torch_causal_attention",
        "torch_transformer_block",
    ],
)
def test_a_softmax_is_one_that_fuses(name):
    case = Exported(name, arch="3510")
    graph = apply_pipeline(case.module, f"{RAISE},ascir-fuse-softmax")
    counts = Counter(op.name for op in graph.walk())
    assert (counts["ascir.softmax"], counts["ascir.max"]) == (1, 0)
    case.check(run(graph, *case.inputs))


@pytest.mark.parametrize(
    "name, expected",
    [
        ("jax_argmax", {"load": 1, "arg_max": 1, "max": 0}),
        ("jax_cat_cast_pad", {"concat": 1, "where": 0, "workspace": 0}),
        ("torch_layernorm", {"load": 3, "store": 1, "workspace": 0}),
        ("torch_embedding", {"gather": 1}),
        ("torch_mlp_module", {"constant": 4, "mat_mul": 2}),
    ],
)
def test_the_graph_has_the_ops_that_a_person_would_write(name, expected):
    counts = Counter(op.name for op in apply_pipeline(Exported(name).module, RAISE).walk())
    assert {op: counts[f"ascir.{op}"] for op in expected} == expected


@pytest.mark.parametrize("index, cause", [(30, "smaller than dim size"), (-1, "equal to 0")])
@pytest.mark.parametrize("engine", ["numpy", "jit"])
def test_an_assertion_on_an_index_fails_with_its_message(index, cause, engine):
    case = Exported("torch_embedding")
    tokens = case.inputs[0].copy()
    tokens[-1, -1] = index
    with pytest.raises(AscendError, match=rf"graph.mlir:\d+:7: 'cf.assert' fails: .*{cause}"):
        run(case.module, tokens, *case.inputs[1:], engine=engine)


def test_the_command_needs_no_bind_and_keeps_the_shape(tmp_path):
    case = Exported("torch_rmsnorm")
    inputs = " ".join(f"--input {case.path.parent}/in{n}.npy" for n in range(len(case.inputs)))
    line = f"{case.path} -p {RAISE} {inputs} --output {tmp_path}/y.npy"
    assert invoke(ascend_run.main, line) == (0, "")
    case.check([np.load(tmp_path / "y.npy")])


def test_ascend_diff_judges_the_raising_and_a_pass_of_mlir_opt(tmp_path):
    path = Exported("jax_swiglu_mlp").path
    assert invoke(diff.main, f"{path} -p {RAISE}")[0] == 0
    fused = mlir_opt(path.read_text(), "--inline", "--linalg-fuse-elementwise-ops")
    for text, status in ((fused, 0), (fused.replace("arith.addf", "arith.subf", 1), 1)):
        (tmp_path / "after.mlir").write_text(text)
        assert invoke(diff.main, f"{path} {tmp_path}/after.mlir")[0] == status


TOSA = """func.func @main(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %a = tosa.abs %x : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %y = tosa.reduce_sum %a {axis = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}"""


@pytest.mark.parametrize(
    "text", [TOSA, TOSA.replace("abs %x : (", "add %x, %x : (tensor<2x3xf32>, ")]
)
def test_the_command_that_an_error_names_lowers_tosa(text):
    x = np.array([[1, 2, 3], [4, 5, 6]], "f4")
    with pytest.raises(AscendError, match=r"2:3: 'tosa.\w+'.* is TOSA") as refusal:
        run(text, x, passes=RAISE)
    flags = shlex.split(re.search("with mlir-opt (.*)", refusal.value.cause)[1])
    (y,) = run(mlir_opt(text, *flags), x, passes=RAISE)
    assert y.tolist() == ([[6], [15]] if text is TOSA else [[12], [30]])


@pytest.mark.parametrize(
    "line, advice",
    [
        ("%y = stablehlo.add %x, %x : tensor<2xf32>", "--stablehlo-legalize-to-linalg"),
        ('%y = "chlo.erf"(%x) : (tensor<2xf32>) -> tensor<2xf32>', "--chlo-legalize-to-stablehlo"),
        ("%y = torch.aten.relu %x : !torch.vtensor<[2],f32>", "linalg-on-tensors"),
    ],
)
def test_another_dialect_gets_the_command_that_lowers_it(line, advice):
    with pytest.raises(AscendError, match=f"2:1: .*{advice}"):
        loads(f"func.func @main(%x: tensor<2xf32>) {{\n{line}\nreturn }}")


def test_a_raised_graph_with_weights_lowers_again():
    case = Exported("torch_mlp_module")
    graph = apply_pipeline(case.module, RAISE)
    assert any(op.name == "ascir.constant" for op in graph.walk())
    lowered = apply_pipeline(graph, "ascend-lower-to-linalg{reassociate=true}")
    outputs = run(loads(mlir_opt(str(lowered))), *case.inputs)
    case.check(
        [x.reshape(y.shape) for x, y in zip(outputs, run(case.module, *case.inputs), strict=True)]
    )
