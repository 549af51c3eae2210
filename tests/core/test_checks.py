import numpy as np
import pytest

from dlkit.core import checks


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", [(3 * checks.PART,), (1, 2 * checks.PART), (1500, 1100)])
@pytest.mark.parametrize("place", [0, checks.PART + 1, -1])
def test_one_bad_value_is_found_anywhere_in_a_large_array(shape, order, place):
    array = np.ones(shape, order=order)
    assert checks.real_array("X", array, 1, 2) is array
    for value, words in [(np.nan, "NaN"), (-np.inf, "infinity"), (-1e70, "values of size")]:
        array.flat[place] = value
        with pytest.raises(ValueError, match=words):
            checks.real_array("X", array, 1, 2)
