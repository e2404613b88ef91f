"""Compiling lowered modules with MLIR's own tools, and calling the result on arrays."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
from xdsl.dialects.builtin import StringAttr, TensorType, UnitAttr

from ascend_xdsl.dialects.ascend.functions import entry_point, functions_in
from ascend_xdsl.dialects.ascend.shapes import span
from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.numerics.layout import read
from ascend_xdsl.transforms.pipelines import apply_pipeline
from support.optional import tool

TO_LLVM = [
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-arith-to-llvm",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


MOST_ARGUMENTS = 100
CATCH_ASSERTIONS = f"""
#include <setjmp.h>
static jmp_buf caller;
static const char *message;
void note_failure(const char *text) {{ message = text; }}
void leave(void) {{ longjmp(caller, 1); }}
const char *attempt(void (*function)({", ".join(["long"] * MOST_ARGUMENTS)}), long *words) {{
  if (setjmp(caller)) return message;
  function({", ".join(f"words[{n}]" for n in range(MOST_ARGUMENTS))});
  return 0;
}}
"""
"""A `cf.assert` becomes `puts` and `abort`. These stand in for them, so that a test survives."""


class FailedCheck(Exception):
    """A `cf.assert` of compiled code has failed."""


def pipe(command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def mlir_opt(text, *flags):
    return pipe([tool("mlir-opt-22"), *flags], text)


def lowered(module, options=""):
    return apply_pipeline(module.clone(), f"ascend-lower-to-linalg{{{options}}}")


class Library:
    """Lowered modules, by any key, in one shared library: the tools run once for all of them."""

    def __init__(self, modules, folder):
        self.entries, texts = {}, []
        for number, (key, module) in enumerate(modules.items()):
            entry = entry_point(module)
            entry.attributes["llvm.emit_c_interface"] = UnitAttr()
            for function in functions_in(module).values():
                stem = "" if function is entry else function.sym_name.data
                function.sym_name = StringAttr(f"m{number}_{stem}")
            self.entries[key] = entry
            texts += (str(op).replace("call @", f"call @m{number}_") for op in module.ops)
        llvm = pipe(
            [tool("mlir-translate-22"), "--mlir-to-llvmir"], mlir_opt("\n".join(texts), *TO_LLVM)
        )
        llvm = llvm.replace("@puts(", "@note_failure(").replace("@abort(", "@leave(")
        code, library = folder / "kernels.o", folder / "kernels.so"
        pipe([tool("llc-22"), "-O1", "-relocation-model=pic", "-filetype=obj", "-o", code], llvm)
        libraries = Path(tool("mlir-opt-22")).resolve().parents[1] / "lib"
        runtime = next(libraries.glob("libmlir_c_runner_utils.so*"))
        link = [tool("cc"), "-shared", code, runtime, f"-Wl,-rpath,{libraries}", "-lm"]
        pipe([*link, "-fPIC", "-x", "c", "-", "-o", library], CATCH_ASSERTIONS)
        self._library = ctypes.CDLL(str(library))
        self._library.attempt.restype = ctypes.c_char_p

    def run(self, key, inputs, bindings=None):
        entry = self.entries[key]
        signature = entry.function_type
        # Bufferization may write into an argument, so each is a copy.
        arrays = [
            np.array(x, order="C").reshape(-1 if len(type_.shape) == 1 else np.shape(x))
            if isinstance(type_, TensorType)
            else int(x)
            for x, type_ in zip(inputs, signature.inputs, strict=False)
        ]
        sizes = [bindings[name.data] for name in entry.attributes.get("ascend.sizes", ())]
        ranks = [len(type_.shape) for type_ in signature.outputs]
        words = (ctypes.c_int64 * sum(3 + 2 * rank for rank in ranks))()
        function = self._library[f"_mlir_ciface_{entry.sym_name.data}"]
        held = [words, *(x if isinstance(x, int) else _descriptor(x) for x in arrays)]
        passed = (x if isinstance(x, int) else ctypes.addressof(x) for x in held)
        arguments = (ctypes.c_int64 * MOST_ARGUMENTS)(*passed, *sizes)
        if message := self._library.attempt(function, arguments):
            raise FailedCheck(message.decode())

        fields, results = iter(words), []
        notes = entry.res_attrs or [None] * len(ranks)
        for rank, type_, note in zip(ranks, signature.outputs, notes, strict=True):
            _, address, offset, *layout = (next(fields) for _ in range(3 + 2 * rank))
            hidden = note and note.data.get("ascend.dtype")
            dtype = as_dtype(hidden.data if hidden else str(type_.element_type)).numpy
            shape, strides = tuple(layout[:rank]), tuple(layout[rank:])
            length = span(shape, strides, offset) * dtype.itemsize
            flat = np.frombuffer(ctypes.string_at(address, length), f"V{dtype.itemsize}")
            results.append(
                read(flat, offset=offset, shape=shape, strides=strides).copy().view(dtype)
            )
        return results


def _descriptor(x):
    strides = (stride // x.itemsize for stride in x.strides)
    return (ctypes.c_int64 * (3 + 2 * x.ndim))(x.ctypes.data, x.ctypes.data, 0, *x.shape, *strides)
