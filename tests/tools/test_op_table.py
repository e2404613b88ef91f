from support.optional import ROOT

from ascend_xdsl.tools.op_table import page


def test_the_page_is_current():
    written = (ROOT / "docs" / "ops.md").read_text("utf-8")
    assert written == page(), "run: python -m ascend_xdsl.tools.op_table > docs/ops.md"


def test_rows_tell_the_engines_and_chips_apart():
    rows = {line.split("`")[1]: line for line in page().splitlines() if line.startswith("| `")}
    assert rows["ascir.gelu"].endswith("| types | yes | compiled | f16 f32 | f16 f32 |")
    assert rows["ascir.zeta"].endswith("| yes | numpy | - | f32 |")
    assert "| types |" in rows["ascir.concat"]
    assert "| arity | no | no |" in rows["ascir.flash_softmax"]
    assert "| yes | compiled |" in rows["tile.a_mul_b"]
    assert rows["tile.conv2d"].endswith("| no | no |")
