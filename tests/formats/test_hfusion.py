"""`bishengir-opt` takes our export down to `hivm`."""

import io
import re

import pytest
from support import pypto
from support.inductor import CASE_NAMES, Case
from support.mlir import pipe
from support.optional import sample_names, tool

from ascend_xdsl.dialects import new_context
from ascend_xdsl.formats import loads
from ascend_xdsl.formats.hfusion import HFusionTarget
from ascend_xdsl.numerics.errors import AscendError

TO_HIVM = ["--hfusion-normalize-ops", "--convert-hfusion-to-hivm"]
NOT_WRITTEN = ("cumsum", "full_arange", "gather", "scatter", "topk")


def exported(module):
    HFusionTarget().emit(new_context(), module, text := io.StringIO())
    return text.getvalue()


def to_hivm(text):
    return pipe([tool("bishengir-opt"), *TO_HIVM], text)


def assert_lowers(module):
    hivm = to_hivm(exported(module))
    assert not re.findall(r"(?:hfusion|linalg)\.(?!matmul)\w+ ", hivm)


@pytest.mark.parametrize("name", CASE_NAMES)
def test_inductor_case(name):
    assert_lowers(Case.named(name).load())


@pytest.mark.parametrize("name", [n for n in sample_names("pypto") if n not in NOT_WRITTEN])
def test_pypto_case(name):
    assert_lowers(pypto.Case(name).load("before_autocast"))


def cast(source, clauses):
    return loads(f"""ascir.graph @g(%a: {source}) {{
      %x = ascir.load %a : [64]
      %y = ascir.cast %x {clauses}
      %z = ascir.store %y
      ascir.output %z
    }}""")


@pytest.mark.parametrize("target", ["i32", "i16", "i8", "bf16"])
@pytest.mark.parametrize("mode", ["floor", "ceil", "round", "trunc"])
def test_the_mode_reaches_the_instruction_that_rounds(mode, target):
    hivm = to_hivm(exported(cast("f32", f"to {target} mode {mode} saturate false")))
    assert f"round_mode = <{mode}>" in re.findall("hivm.hir.vcast.*", hivm)[0]


def test_only_a_cast_that_wraps_gets_the_overflow_mode():
    wraps, clamps = (
        to_hivm(exported(cast("f32", f"to i8 saturate {flag}"))) for flag in ("false", "true")
    )
    assert "truncwithoverflow" in wraps
    assert "truncwithoverflow" not in clamps


@pytest.mark.parametrize(
    ("clauses", "cause"), [("to hif8", "needs hif8"), ("to f16 saturate", "that saturates")]
)
def test_refusals(clauses, cause):
    with pytest.raises(AscendError, match=rf"'ascir.cast' \(y\) has no lowering: .*{cause}"):
        exported(cast("f32", clauses))
