import numba

import dlkit.core.jit  # noqa: F401  (listens to all of numba's compiling)


def test_the_users_own_code_compiles_without_a_notice(capsys):
    names = {}
    exec("def double(x): return 2 * x", names)  # so it belongs to no module
    assert numba.njit(names["double"])(3) == 6
    assert capsys.readouterr().err == ""
