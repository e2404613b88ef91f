import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.inductor import CASE_NAMES, Case


@pytest.mark.parametrize("name", CASE_NAMES)
def test_both_engines_give_pytorchs_result(name):
    case = Case.named(name)
    module = case.load()
    results = [run(module, *case.inputs, engine=each, **case.bindings) for each in ENGINES]
    case.check(results[0])
    assert_same_bits(*results)
