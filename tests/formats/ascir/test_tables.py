"""Our op names and dtype table against the facts read from upstream's registrations."""

import json
from itertools import product

import pytest
from support.optional import sample

from ascend_xdsl.dialects.ascir.dtype_support import has_type_rules, support
from ascend_xdsl.formats.ascir.catalogue import op_class, ports
from ascend_xdsl.numerics.architectures import ARCHITECTURES


@pytest.fixture(scope="module")
def registered():
    text = sample("../reference/ascir_ops.json").read_text()
    return json.loads(text.replace("hifloat8", "hif8"))["ops"]


def test_inputs_outputs_and_attributes_have_upstreams_names(registered):
    for op in registered:
        found = ports(op["name"])
        assert found.inputs == tuple(each["name"] for each in op["inputs"])
        assert found.outputs == tuple(each["name"] for each in op["outputs"])
        if keys := set(op["attrs"]) - {"index", "sub_graph_name"}:
            assert keys <= set(op_class(op["name"]).clauses())


@pytest.mark.parametrize("chip", ["2201", "3510"])
def test_the_dtype_table(registered, chip):
    assert {op["name"] for op in registered if not has_type_rules(op["name"])} == {
        "VectorFunc",
        "FlashSoftmax",
    }
    for op in (op for op in registered if has_type_rules(op["name"])):
        ours, theirs = support(op["name"], ARCHITECTURES[chip]), op["dtypes"].get(chip)
        assert (ours is None) == (theirs is None), op["name"]
        if ours:
            rows = theirs.get("pairs") or product(*(theirs[key] for key in sorted(theirs)))
            expected = {tuple(row) for row in rows if not row[0].startswith("q")}  # quantised types
            assert {tuple(map(str, row)) for row in ours.combinations} == expected, op["name"]
            widened = {str(narrow): str(wide) for narrow, wide in ours.computed_in.items()}
            assert widened == op.get("computed_in", {}).get(chip, {})
