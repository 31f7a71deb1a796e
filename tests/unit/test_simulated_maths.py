"""Cases of the simulated libraries that tests/library_calls.py does not reach."""

import itertools

import numpy as np
import pytest

from gpuimg.checks.simulator.maths.algebra import Matrices, factorise, multiply, solve_triangular


def test_a_triangular_system_keeps_a_small_unknown_beside_a_large_one():
    a, b = np.float32([[[1, 0], [1e3, 1]]]), np.float32([[[1], [1e20]]])
    solve_triangular(Matrices(a, False), True, False, True, 1, b)
    assert b.ravel().tolist() == [1, np.float32(1e20)]


@pytest.mark.parametrize(
    ("is_lower", "is_unit", "is_on_left"), list(itertools.product((False, True), repeat=3))
)
def test_a_triangular_system_reads_only_its_own_half(is_lower, is_unit, is_on_left):
    a, b = np.random.default_rng(0).uniform(1, 2, (2, 1, 5, 5))
    triangle = np.tril(a[0]) if is_lower else np.triu(a[0])
    if is_unit:
        np.fill_diagonal(triangle, 1)
    x = b.copy()
    solve_triangular(Matrices(a, False), is_lower, is_unit, is_on_left, 3, x)
    np.testing.assert_allclose(triangle @ x if is_on_left else x @ triangle, 3 * b)


def test_with_a_beta_of_zero_the_result_may_hold_nan_beforehand():
    ones, result = Matrices(np.ones((1, 2, 2)), False), np.full((1, 2, 2), np.nan)
    multiply(1, ones, ones, 0, result)
    assert (result == 2).all()


def test_a_matrix_with_no_cholesky_factor_names_its_first_bad_block():
    failure = np.zeros(1, "i4")
    factorise(np.diag([1.0, 2, -3, 4])[None], failure)
    assert failure[0] == 3
