import numpy as np
import pytest

from ascend_xdsl.numerics.matmul import matmul


@pytest.mark.parametrize("large", [2**25 + 1, 2**27 + 1, 2**30 + 1])
def test_integer_products_are_exact_within_and_beyond_f64(large):
    a, b = np.int64([[large, -3]]), np.int64([[large], [2]])
    assert matmul(a, b).tolist() == [[large * large - 6]]
