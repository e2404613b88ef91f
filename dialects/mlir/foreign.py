"""The dialects that front ends write on the way to `linalg`, and what to tell a user of each."""

from xdsl.dialects.builtin import UnregisteredOp
from xdsl.ir import Operation

_STABLEHLO = (
    "is StableHLO; lower it to linalg first, with stablehlo-opt --chlo-legalize-to-stablehlo "
    "--stablehlo-legalize-to-linalg or with iree-opt --iree-stablehlo-input-transformation-pipeline"
)
ADVICE = {
    **dict.fromkeys(("stablehlo", "chlo", "mhlo", "vhlo"), _STABLEHLO),
    "tosa": (
        "is TOSA; lower it to linalg first, with "
        "mlir-opt --tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor"
    ),
    "torch": (
        "is in torch-mlir's 'torch' dialect; export with output_type=\"linalg-on-tensors\", or "
        "lower it with torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline"
    ),
    "tm_tensor": (
        "is in torch-mlir's own dialect 'tm_tensor', which has no form in linalg; leave the scan, "
        "sort, scatter or attention out of the function, or write it with other ops"
    ),
}
"""For each dialect, the text that follows the name of one of its ops in an error."""


def advice_on(op: Operation) -> str | None:
    """Return how to get rid of an op of a front end's dialect, or `None` for any other op."""
    name = op.op_name.data if isinstance(op, UnregisteredOp) else op.name
    return ADVICE.get(name.partition(".")[0])
