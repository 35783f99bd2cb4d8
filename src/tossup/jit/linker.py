"""Lets kernels call each other without Numba building each one as a program of its own.

Numba optimises and assembles every function together with all that it calls, so a kernel five
calls deep is built five times. Here an inner kernel is only translated, and the kernel that
Python calls is built once with all of them, which more than halves the first run. Only this
package reaches into Numba's compiler.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import lower_builtin


class _Unbuilt(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Sealed(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        # Knowing every caller, LLVM can stop passing the arrays that a kernel does not use.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class EntryCompiler(compiler.Compiler):  # type: ignore[misc]
    """Builds a kernel that Python calls."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.state.library = _Sealed(self.state.targetctx.codegen(), "entry")
        self.state.library.enable_object_caching()


def link_into_callers(function: Callable[..., Any], *, inline: bool) -> None:
    """Teach Numba to compile calls of `function`, which itself stays plain Python."""

    @cache
    def translated(kinds: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.error_model, flags.forceinline = False, "numpy", inline
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _Unbuilt(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library)

    class _Call(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, kinds: tuple[Any, ...], _: object) -> Any:
            return translated(tuple(map(_widened, kinds))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = translated(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    templates.infer_global(function, types.Function(_Call))
    lower_builtin(function, types.VarArg(types.Any))(call)


def _widened(kind: Any) -> Any:
    """Without this there would be a version for each width of integer and each constant passed."""
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)
