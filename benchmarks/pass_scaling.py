"""How the time of each graph pass grows with the graph.

Each pass gets one long chain of a motif that it rewrites. Growth is the time per op on the largest
graph over that on the smallest: 1 is linear, and from 1,000 to 10,000 ops 10 is quadratic.
"""

import argparse
import gc
import time

from xdsl.dialects.builtin import ModuleOp

from ascend_xdsl.dialects import new_context
from ascend_xdsl.formats import read_unverified
from ascend_xdsl.transforms.pipelines import apply_pipeline, parse_passes

# A motif takes %x, which is f32[2, 1, 4], and gives %y of the same type. `#` is its number.
_SCALED = "%c# = scalar 2 : f32; %b# = broadcast %c# : [2, 1, 4]; "
_HALVED = "%h# = cast %x to bf16; %e# = exp %h#; %r# = sqrt %e#; %y = cast %r# to f32"
_TURNED = "%t# = transpose %x perm [2, 1, 0]; %e# = exp %t#; %y = transpose %e# perm [2, 1, 0]"
_HALVES = "%p#, %q# = split {} dim 0 : [1, 1, 4], [1, 1, 4]; "
_RELOADED = "%l# = load %a : [2, 1, 4]; "
_SOFTMAX = (
    "%m# = max %x dims [2]; %d# = sub %x, %m#; %e# = exp %d#; %s# = sum %e# dims [2]; "
    "%y = true_div %e#, %s#"
)
_JOINED = _HALVES.format("%x") + "%j# = concat %q#, %p# dim 0; "
_MASKS_JOINED = "%m# = max %x dims [2]; %k# = isnan %m#; %j# = concat %k#, %k# dim 2; "
_ON_SCHEDULED = {
    "ascir-align-strides": "ascir-vectorize{align=false}",
    "ascir-reduce-params": "ascir-auto-schedule{ub-bytes=200}",
    "ascir-check-schedule": "ascir-auto-schedule{ub-bytes=200}",
    "ascir-report-buffers": "ascir-auto-schedule{ub-bytes=200}",
    "ascir-unschedule": "ascir-auto-schedule{ub-bytes=200}",
}
"""The pass that first makes the graph on which each of these is timed."""
MOTIFS = {
    "ascir-add-leading-axis": "%s# = sum %x dims [0, 1, 2]; %y = sub %x, %s#",
    "ascir-broadcast-scalars": "%c# = scalar 2 : f32; %y = mul %x, %c#",
    "ascir-broadcast-stored-scalars": "%c# = scalar 2 : f32; %s# = store %c#; %y = abs %x",
    "ascir-concat-to-stores": _JOINED + "%s# = store %j#; %y = load %s# : [2, 1, 4]",
    "ascir-eliminate-transposes": _TURNED,
    "ascir-expand-scalars": "%y = exp %x",
    "ascir-fold-broadcasts": "%y = broadcast %x : [2, 1, 4]",
    "ascir-fuse-softmax": _SOFTMAX,
    "ascir-improve-precision": _HALVED,
    "ascir-merge-axes": "%y = exp %x",
    "ascir-merge-subgraphs": "",
    "ascir-remove-dangling-nodes": "%d# = exp %x; %y = abs %x",
    "ascir-remove-scalar-broadcasts": _SCALED + "%y = mul %b#, %x",
    "ascir-remove-zero-stride-axes": "%y = exp %x",
    "ascir-rewrite-masked-fill": "%m# = isnan %x; %y = masked_fill %x, %m#, %x",
    "ascir-sink-casts": _JOINED + "%h# = cast %j# to f16; %y = cast %h# to f32",
    "ascir-split-to-loads": _RELOADED + _HALVES.format("%l#") + "%y = add %x, %q#",
    "ascir-substitute-pow": _SCALED + "%y = pow %x, %b#",
    "ascir-unify-concat-inputs{concat-alg=gather}": _MASKS_JOINED + "%y = abs %x",
    "ascir-unify-dtypes": _HALVED,
    "ascir-optimize": _TURNED.replace("%y =", "%u# =") + "; " + _SCALED + "%y = pow %u#, %b#",
    "ascir-tile-split{axis=z2 size=2}": _SOFTMAX,
    "ascir-block-split{axis=z0}": _SOFTMAX,
    "ascir-merge-loops{axes=z0,z1}": _SOFTMAX,
    "ascir-reorder-loops{axes=z2,z0}": _SOFTMAX,
    "ascir-vectorize{axes=z2}": _SOFTMAX,
    "ascir-auto-schedule": _SOFTMAX,
    "ascir-auto-schedule{ub-bytes=200}": _SOFTMAX,  # too small for one nest
    "ascir-check-dtypes": _SOFTMAX,
    **dict.fromkeys(_ON_SCHEDULED, _SOFTMAX),
    "ascir-align-strides": "%y = exp %x",
    # In `tile`, %x and %y are bf16[8, 40].
    "tile-auto-cast": "%s# = add %x, %x; %e# = exp %s#; %y = register_copy %e#",
    "tile-expand{vec=8,32}": "%m# = rowmax_single %x axis 1; %d# = sub %x, %m#; %y = exp %d#",
    "tile-check-dtypes": "%y = register_copy %x",
    "tile-check-buffers": "%y = exp %x",
}


def chain(motif: str, ops: int, shape: str = "[2, 1, 4]") -> str:
    lines, last = repeated(motif.replace("= ", "= ascir."), ops)
    head = ["ascir.graph @chain(%a: f32) {", f"%v0 = ascir.load %a : {shape}"]
    return "\n".join([*head, *lines, f"%out = ascir.store {last}", "ascir.output %out", "}"])


def tile_chain(motif: str, ops: int) -> str:
    lines, last = repeated(motif.replace("= ", "= tile."), ops)
    type_ = "tensor<8x40xbf16>"
    head = f"func.func @chain(%v0: {type_}) -> {type_} {{"
    return "\n".join([head, *lines, f"func.return {last} : {type_}", "}"])


def repeated(motif: str, ops: int) -> tuple[list[str], str]:
    """The lines of a chain that starts from %v0, and the value that it ends in."""
    steps = motif.split("; ")
    lines: list[str] = []
    length = max(ops // len(steps), 1)
    for i in range(length):
        lines += (
            step.replace("%x", f"%v{i}").replace("%y", f"%v{i + 1}").replace("#", str(i))
            for step in steps
        )
    return lines, f"%v{length}"


def fused_chain(ops: int) -> str:
    """Calls of one graph of five ops."""
    length = max(ops // 5, 2)
    calls = (f"%v{i + 1} = ascir.call @chain(%v{i}) : f32" for i in range(length))
    lines = [chain("%y = exp %x", 2), "ascir.graph @fused(%v0: f32) {", *calls]
    return "\n".join([*lines, f"ascir.output %v{length}", "}"])


def graph_for(name: str, ops: int) -> ModuleOp:
    if name == "ascir-merge-subgraphs":
        text = fused_chain(ops)
    elif name.startswith("tile-"):
        text = tile_chain(MOTIFS[name], ops)
    else:
        text = chain(MOTIFS[name], ops, "[]" if name == "ascir-expand-scalars" else "[2, 1, 4]")
    module = read_unverified(text, "mlir", name, "3510")
    return apply_pipeline(module, _ON_SCHEDULED[name]) if name in _ON_SCHEDULED else module


def seconds(name: str, ops: int, repeats: int) -> float:
    [step], original, times = parse_passes(name), graph_for(name, ops), []
    for _ in range(max(repeats, 1)):
        module = original.clone()
        gc.collect()
        start = time.process_time()
        step.apply(new_context(), module)
        times.append(time.process_time() - start)
    if "-check-" not in name and "-report-" not in name and str(module) == str(original):
        raise SystemExit(f"{name} did not rewrite its motif")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10000], metavar="OPS")
    parser.add_argument("--passes", nargs="+", default=MOTIFS, choices=MOTIFS, metavar="PASS")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    sizes = sorted(options.sizes)
    print(f"{'ms of CPU time':32}", *(f"{size:>8}" for size in sizes), "  growth")
    for name in options.passes:
        times = [seconds(name, size, options.repeats) for size in sizes]
        growth = (times[-1] / sizes[-1]) / (times[0] / sizes[0])
        print(f"{name:32}", *(f"{each * 1e3:8.0f}" for each in times), f"{growth:8.2f}", flush=True)


if __name__ == "__main__":
    main()
