"""Optimizing a kernel once, as a whole.

numba optimizes every helper and makes machine code for it, and then does both again in each of its callers. Here it
only writes each function's LLVM code, which is quicker. This relies on numba's internals.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numba
from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import CPUContext

from gpumatch_kernels.cpu.machine import ENTRY, target_machine


@contextmanager
def only_translating() -> Iterator[None]:
    """Make numba stop at LLVM code. The lock keeps the user's own numba functions out meanwhile."""
    with (
        global_compiler_lock,
        patch.object(numba.config, "DISABLE_JIT", 0),
        patch.object(JITCodeLibrary, "_optimize_functions", lambda *_: None),
        patch.object(JITCodeLibrary, "_optimize_final_module", lambda _: None),
        patch.object(JITCodeLibrary, "_finalize_final_module", lambda library: setattr(library, "_finalized", True)),
        patch.object(CPUContext, "get_executable", lambda *_: [].copy),  # a built-in of its own, used only as a key
    ):
        thresholds = gc.get_threshold()
        gc.set_threshold(0)  # compiling makes many objects and little garbage
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)


def link(compiled: Any) -> bytes:
    """Return an object file that defines ENTRY, from what numba has made of a function and of all that it calls."""
    module, machine = compiled.library._get_module_for_linking().clone(), target_machine()
    module.get_function(compiled.fndesc.mangled_name).name = ENTRY
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = "external" if function.name == ENTRY else "internal"

    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))
