"""Each of these fails if Numba changes a private part that `core/compiler.py` leans on."""

import gc
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.runtime import _nrt_python, rtsys

from avatar.core import compiler
from avatar.core.compiler import Kernel


def kernel(function):
    """Never from a cache."""
    return Kernel(function, {"nopython": True, "no_cfunc_wrapper": True})


@kernel
def pick(row, at=0):
    return row[at]


@kernel
def three(row):
    return pick(row) + pick(row, 1) + pick(row, at=2)


@pytest.mark.parametrize(
    ("ours", "added"),
    [
        (Kernel, set()),
        (compiler._Callee, set()),
        (compiler._Pipeline, set()),
        (compiler._Library, {"_link", "_emit"}),
    ],
)
def test_numba_still_has_each_method_that_is_overridden(ours, added):
    methods = {name for name, value in vars(ours).items() if callable(value) or isinstance(value, property)}
    assert {name for name in methods if not hasattr(ours.__base__, name)} == added


def test_a_callee_is_compiled_once_for_all_its_constants_and_gets_no_machine_code():
    assert three(np.array([1.0, 20.0, 300.0])) == 321
    (callee,) = pick._twin.overloads.values()
    assert not callee.library._emitted
    assert not pick.overloads
    assert pick(np.array([1.0, 20.0]), 1) == 20


def test_references_are_counted_only_by_a_kernel_that_owns_an_array():
    @kernel
    def borrows(pair):
        first, second = pair
        return three(first[1:]) + second[0].sum()

    @kernel
    def owns(pair):
        return borrows((pair[0].copy(), pair[1]))

    pair = (np.arange(4.0), np.ones((2, 2)))
    assert borrows(pair) == owns(pair) == 8
    counts = ["NRT_adapt_ndarray" in each.inspect_llvm(each.signatures[0]) for each in (borrows, owns)]
    assert counts == [False, True]


def view(row):
    return row[1:]


def made(row):
    return np.ones(3)[1]


def shifted(row):
    row[1:] = row[:-1]
    return row[1]


def listed(row):
    return sum([2 * value for value in row])


@pytest.mark.parametrize("function", [view, made, shifted, listed])
def test_no_array_is_leaked_or_freed_early(function):
    inner = kernel(function)
    outer, row = kernel(lambda row: inner(row)), np.arange(4.0)
    outer(row.copy())
    expected, references = function(row.copy()), sys.getrefcount(row)
    _nrt_python.memsys_enable_stats()
    try:
        result = outer(row)
        np.testing.assert_array_equal(result, expected)
        assert sys.getrefcount(row) == references + (function is view)
        del result
        made, freed, *_ = rtsys.get_allocation_stats()
    finally:
        _nrt_python.memsys_disable_stats()
    assert (freed, sys.getrefcount(row)) == (made, references)


def test_a_callee_can_print_and_raise(capfd):
    @kernel
    def complain(value):
        print("value", value)
        raise ValueError("no good")

    with pytest.raises(ValueError, match="no good"):
        kernel(lambda value: complain(value))(3)
    assert capfd.readouterr().out == "value 3\n"


def test_numba_is_left_as_it_was_for_other_programs_even_after_an_error():
    with pytest.raises(TypingError):
        kernel(lambda: pick(None))()
    assert kernel(lambda: np.zeros(2, np.int16).sum())() == 0
    assert gc.isenabled()
    assert "_library_class" not in vars(cpu_target.target_context.codegen())
    assert "resolve_function_type" not in vars(cpu_target.typing_context)
    assert numba.njit(lambda: three(np.ones(3)) + np.zeros(2, np.int16).sum())() == 3
