"""Numba, made to do each piece of work once. This leans on its private parts, which the tests check.

Left alone, it optimises every function and makes machine code for it, and then does both again inside each
caller, at every level. Here only a kernel that Python calls becomes machine code, with all that it reaches.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import CodeType, SimpleNamespace
from typing import Any

import numba
from llvmlite.binding import Linkage, create_new_module_pass_manager
from numba.core import ir, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.environment import lookup_environment
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes, IRProcessing

from avatar.core.garbage import uncollected

_STACK_WORDS = 2**17  # A megabyte, where Python's own blocks have 16 kB.
# The operations in Numba's code that hand on an array without making one.
_BORROWING = {"getattr", "build_tuple", "cast", "getiter", "iternext", "exhaust_iter", "pair_first"}


class Kernel(CPUDispatcher):
    """What Python calls. Other kernels call a twin, which needs no wrapper and no machine code of its own."""

    def __init__(self, function: Callable[..., object], options: dict[str, object]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_Pipeline)

    @cached_property
    def _twin(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _Callee(self.py_func, targetoptions=options, pipeline_class=_Pipeline)

    @property
    def _numba_type_(self) -> Any:
        """What Numba takes this for when it meets it in another function."""
        return self._twin._numba_type_


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One version serves every constant and default. LLVM specialises it where it is called."""
        _, given = self.fold_argument_types(args, kws)
        plain = [numba.typeof(t.value) if isinstance(t, types.Omitted) else types.unliteral(t) for t in given]
        return super().get_call_template(plain, {})


class _Pipeline(Compiler):
    """Numba's steps from bytecode to LLVM, with `_economies` in force from the outermost kernel on."""

    def compile_extra(self, func: Any) -> Any:
        if cpu_target.target_context.codegen()._library_class is _Library:  # A caller is being compiled.
            return super().compile_extra(func)
        with _economies():
            return _with_room(super().compile_extra, func)

    def define_pipelines(self) -> Any:
        """Without the slow passes that repeat another, fuse array expressions or serve only closures."""
        (pipeline,) = super().define_pipelines()
        closures = any(isinstance(value, CodeType) for value in self.state.func_id.code.co_consts)
        idle = [IRProcessing, NopythonRewrites] + [InlineClosureLikes] * (not closures)
        pipeline.passes[:] = [
            (_Lowering if step is NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
            if step not in idle
        ]
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    """Counts no references in a kernel that owns no array. They would be a fifth of a small solve."""

    _name = "avatar_lowering"

    def run_pass(self, state: Any) -> Any:
        if not _owns_arrays(state):
            state.flags.nrt, state.targetctx = False, state.targetctx.subtarget(enable_nrt=False)
        with ConfigStack().enter(state.flags.copy()):
            return super().run_pass(state)


def _owns_arrays(state: Any) -> bool:
    """Whether the function returns an array, or may have one that is no view of its arguments."""

    def counted(kind: Any) -> bool:
        return state.targetctx.data_model_manager[kind].contains_nrt_meminfo()

    def holds(variable: Any) -> bool:
        return variable is not None and counted(state.typemap[variable.name])

    def owns(statement: Any) -> bool:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):  # Assigning to a slice may make a copy.
            return holds(statement.value) or holds(getattr(statement, "index_var", statement.index))
        if not (isinstance(statement, ir.Assign) and isinstance(value := statement.value, ir.Expr)):
            return False
        if value.op in ("getitem", "static_getitem"):  # An array as the index makes a copy.
            return holds(value.index if value.op == "getitem" else value.index_var)
        return value.op not in _BORROWING and holds(statement.target)

    blocks = state.func_ir.blocks.values()
    return counted(state.return_type) or any(owns(statement) for block in blocks for statement in block.body)


@contextmanager
def _economies() -> Iterator[None]:
    """They cover Numba's own functions too, but only while a kernel compiles, under Numba's lock."""
    codegen, typing = cpu_target.target_context.codegen(), cpu_target.typing_context
    try:
        codegen._library_class = _Library
        typing.resolve_function_type = _remembering(typing.resolve_function_type)
        with uncollected():  # Collecting would take an eighth of the time.
            yield
    finally:
        vars(codegen).pop("_library_class", None)
        vars(typing).pop("resolve_function_type", None)


def _with_room(function: Callable[[Any], Any], argument: Any) -> Any:
    """Python maps and frees a page of its stack whenever a call crosses one, which Numba's do all the time.

    A frame that claims a large stack gets a block of twice its size, in which all deeper calls then fit.
    """
    return function(argument)


_with_room.__code__ = _with_room.__code__.replace(co_stacksize=_STACK_WORDS)


def _remembering(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """Numba would try every candidate again for each `a * b`. Its choice holds until the options change."""
    known: dict[object, dict[object, object]] = {}

    def remembered(function: Any, args: Any, kws: Any) -> Any:
        flags = ConfigStack().top()
        if (options := (flags.nrt, bool(flags.fastmath), flags.error_model)) not in known:
            known.clear()
        signatures, call = known.setdefault(options, {}), (function, *args)
        if kws or not all(isinstance(argument, types.Type) for argument in args):
            return resolve(function, args, kws)
        if call not in signatures:
            signatures[call] = resolve(function, args, kws)
        return signatures[call]

    return remembered


class _Library(JITCodeLibrary):
    """One function's LLVM code. It is linked, optimised and emitted only if its address is asked for."""

    _codegen: Any
    _emitted = False

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self.finalize()
        if not self._emitted and any(function.name == name for function in self.get_defined_functions()):
            self._emit()
        return super().get_pointer_to_function(name) if self._emitted else 0

    @property
    def codegen(self) -> Any:
        """Numba uses it to write to the function's memory, of which there is none before `_emit`."""
        return self._codegen if self._emitted else SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        """Only a tidying, since the whole is optimised later."""
        module.data_layout = self._codegen._data_layout
        passes = create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder(opt=1))

    def _optimize_final_module(self) -> None:
        """Without Numba's first round, which gains nothing on tidied functions."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def _get_module_for_linking(self) -> Any:
        """For another program's function, which may call one of Numba's that was compiled for a kernel."""
        self._link()
        return super()._get_module_for_linking()

    def _link(self) -> None:
        """Callers go first, because the linker takes only what is wanted so far."""
        for library in reversed([*_reached(self, {})][:-1]):
            self._final_module.link_in(JITCodeLibrary._get_module_for_linking(library), preserve=True)
            self._shared_module = None
        self._linking_libraries.clear()

    def _emit(self) -> None:
        self._link()
        # LLVM may drop the unused arguments of an internal function, which is most of a large state.
        for function in self.get_defined_functions():
            if function.linkage == Linkage.linkonce_odr and not function.name.startswith(("NRT_", "nrt_")):
                function.linkage = Linkage.internal
        self._optimize_final_module()
        self._finalize_final_module()
        self._emitted, self._shared_module = True, None
        for variable in self._final_module.global_variables:
            if environment := lookup_environment(variable.name):
                self._codegen.set_env(variable.name, environment)


def _reached(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """`found`, with `library` added after all that it still has to link."""
    if library not in found:
        for callee in library._linking_libraries if isinstance(library, _Library) else ():
            _reached(callee, found)
        found[library] = None
    return found
