"""`bishengir-opt` takes our export down to `hivm`."""

import io
import re

import pytest
from support import pypto
from support.inductor import CASE_NAMES, Case
from support.mlir import Library, pipe
from support.optional import sample_names, tool

from ascend_xdsl.dialects import new_context
from ascend_xdsl.formats import loads
from ascend_xdsl.formats.hfusion import HFusionTarget
from ascend_xdsl.formats.mlir import parse
from ascend_xdsl.numerics.errors import AscendError

TO_HIVM = ["--hfusion-normalize-ops", "--convert-hfusion-to-hivm"]
NOT_WRITTEN = ("cumsum", "full_arange", "gather", "scatter", "topk")


def exported(module, bindings=None):
    bind = " ".join(f"{name}={value}" for name, value in (bindings or {}).items())
    HFusionTarget(bind).emit(new_context(), module, text := io.StringIO())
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


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """bishengir says what each op computes, as a `linalg.generic`, and MLIR 22 compiles that."""
    text = "// -----\n".join(
        exported(case.load(), case.bindings) for case in map(Case.named, CASE_NAMES)
    )
    text = pipe(
        [tool("bishengir-opt"), "--split-input-file", "--linalg-generalize-named-ops"], text
    )
    chunks = re.sub(r", hacc\.[^}]*|annotation\.mark.*", "", text).split("// -----")
    modules = dict(zip(CASE_NAMES, map(parse, chunks), strict=True))
    return Library(modules, tmp_path_factory.mktemp("hfusion"))


# A generic has no rounding mode, so the case that rounds to whole numbers is left to the next test.
@pytest.mark.parametrize("name", [name for name in CASE_NAMES if name != "quant_i8"])
def test_values(compiled, name):
    case = Case.named(name)
    case.check(compiled.run(name, case.inputs, case.bindings))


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
