"""The chips, by the numbers that upstream gives them."""

from dataclasses import dataclass

from .errors import AscendError, unknown_name

_KIB = 1024


@dataclass(frozen=True)
class Architecture:
    """A chip's instruction set, its number of vector cores and the sizes of its memories."""

    name: str
    generation: int
    """1 for the instruction set of Atlas A2 and A3, 2 for that of Ascend 950."""
    vector_cores: int
    ub_bytes: int
    l1_bytes: int
    l0ab_bytes: int
    l0c_bytes: int
    lite: bool = False


ARCHITECTURES = {
    chip.name: chip
    for chip in (
        Architecture("2201", 1, 48, 192 * _KIB, 512 * _KIB, 64 * _KIB, 128 * _KIB),
        Architecture("3510", 2, 56, 248 * _KIB, 512 * _KIB, 64 * _KIB, 256 * _KIB),
        Architecture("3003", 1, 1, 128 * _KIB, 1024 * _KIB, 64 * _KIB, 128 * _KIB, lite=True),
        Architecture("3113", 1, 1, 128 * _KIB, 512 * _KIB, 32 * _KIB, 64 * _KIB, lite=True),
        # Upstream has no profile for these two, and treats them as 3510 and 2201.
        Architecture("5102", 2, 56, 248 * _KIB, 512 * _KIB, 64 * _KIB, 256 * _KIB),
        Architecture("1001", 1, 48, 192 * _KIB, 512 * _KIB, 64 * _KIB, 128 * _KIB),
    )
}
DEFAULT_ARCHITECTURE = ARCHITECTURES["2201"]
_PRODUCTS = {"910b": "2201", "a2": "2201", "a3": "2201", "950": "3510", "a5": "3510"}


def as_architecture(spec: Architecture | str | int) -> Architecture:
    """Return the architecture that `spec` names: `3510`, `DAV_3510`, or a product such as `950`."""
    if isinstance(spec, Architecture):
        return spec
    name = str(spec).lower().removeprefix("dav_").removeprefix("ascend")
    name = _PRODUCTS.get(name, name)
    if name not in ARCHITECTURES:
        raise AscendError(unknown_name("architecture", str(spec), ARCHITECTURES))
    return ARCHITECTURES[name]
