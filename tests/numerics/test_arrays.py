import copy

import ml_dtypes
import numpy as np
import pytest
from support.optional import module

from ascend_xdsl.numerics.arrays import present
from ascend_xdsl.numerics.dtypes import BF16, E1M2, HIF8, dtype_of
from ascend_xdsl.numerics.errors import AscendError


@pytest.fixture
def codes():
    return np.uint8([[0x08, 0x11], [0xEF, 0x18]])


@pytest.fixture
def array(codes):
    return present(codes.view(HIF8.sealed))


NUMBERS = [[1.0, 2.25], [-np.inf, 0.5]]


def test_reads_as_numbers(array):
    assert dtype_of(array) is HIF8
    assert array.tolist() == array.astype(np.float32).tolist() == NUMBERS
    assert repr(array[0]) == "array([1.  , 2.25], dtype=hifloat8)"
    assert str(array[0]) == "[1.   2.25]"
    assert array[0, 1] == array.item(1) == 2.25
    assert [row.tolist() for row in array] == NUMBERS
    assert (array == NUMBERS).all()
    assert (array * 2)[0].tolist() == [2, 4.5]
    assert array.max() == np.max(array) == 2.25
    assert np.allclose(array, NUMBERS)
    assert np.sort(array, axis=None).tolist() == [-np.inf, 0.5, 1, 2.25]


def test_methods_that_order_go_by_value_and_not_by_code(array):
    assert array.argmax() == 1
    assert array.argmin() == 2
    assert array.ravel().argsort().tolist() == [2, 3, 0, 1]
    assert array[0].mean() == 1.625
    array.sort()
    assert array.tolist() == NUMBERS
    array.sort(axis=0)
    assert array.tolist() == [[-np.inf, 0.5], [1, 2.25]]


def test_moving_data_keeps_the_dtype(array):
    for moved in (
        array.T.T,
        array.copy(),
        copy.deepcopy(array),
        np.concatenate([array[:1], array[1:]]),
    ):
        assert dtype_of(moved) is HIF8
        assert moved.tolist() == NUMBERS


def test_codes_are_a_plain_view(array, codes):
    raw = array.view(np.uint8)
    assert type(raw) is np.ndarray
    assert np.shares_memory(raw, codes)


def test_assignment_rounds(array, codes):
    array[0] = [1.0625, 1e9]
    assert codes[0].tolist() == [0x09, 0x6F]
    array.fill(2)
    assert (codes == 0x10).all()
    with pytest.raises(AscendError, match="cannot compute in hif8"):
        array += 1


@pytest.mark.parametrize("dtype", [HIF8, E1M2])
def test_to_and_from_en_dtypes_without_a_copy(dtype):
    theirs = np.float32([1.25, -0.5]).astype(getattr(module("en_dtypes"), dtype.spellings[0]))
    ours = present(theirs)
    assert ours.tolist() == [1.25, -0.5]
    back = ours.view(theirs.dtype)
    assert type(back) is np.ndarray
    assert np.shares_memory(back, theirs)


def test_other_dtypes():
    plain = np.float32([1])
    assert present(plain) is plain
    sealed = np.uint16([0x3FC0]).view(BF16.sealed)
    assert present(sealed).dtype == ml_dtypes.bfloat16
    assert present(sealed)[0] == 1.5
