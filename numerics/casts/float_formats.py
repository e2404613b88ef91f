"""The layouts of the floats that are built as IEEE 754's are: sign, exponent, mantissa."""

from dataclasses import dataclass
from typing import Literal

from ..dtypes import BF16, E1M2, E2M1, E4M3FN, E5M2, F16, F32, F64, DType


@dataclass(frozen=True)
class FloatFormat:
    """The widths of a float's fields, and which of infinity and NaN it can encode."""

    exponent_bits: int
    mantissa_bits: int
    specials: Literal["inf and nan", "nan", "none"] = "inf and nan"

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def bias(self) -> int:
        return max((1 << (self.exponent_bits - 1)) - 1, 1)

    @property
    def sign_bit(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def largest_code(self) -> int:
        """The largest finite value's code. The next is what overflow gives: inf, or else NaN."""
        reserved = {"inf and nan": 1 << self.mantissa_bits, "nan": 1, "none": 0}[self.specials]
        return self.sign_bit - 1 - reserved

    @property
    def overflow_code(self) -> int:
        return self.largest_code + 1

    @property
    def nan_code(self) -> int:
        return self.overflow_code | 1 << (self.mantissa_bits - 1)

    @property
    def largest(self) -> float:
        """The largest finite value."""
        exponent, mantissa = divmod(self.largest_code, 1 << self.mantissa_bits)
        return (1 + mantissa / (1 << self.mantissa_bits)) * 2.0 ** (exponent - self.bias)

    @property
    def smallest(self) -> float:
        """The smallest positive value, which is subnormal."""
        return 2.0 ** (1 - self.bias - self.mantissa_bits)

    def power_of_two(self, exponent: int) -> int:
        """Return the code of 2**exponent, which must be a normal number."""
        return (exponent + self.bias) << self.mantissa_bits


FORMATS: dict[DType, FloatFormat] = {
    F64: FloatFormat(11, 52),
    F32: FloatFormat(8, 23),
    BF16: FloatFormat(8, 7),
    F16: FloatFormat(5, 10),
    E5M2: FloatFormat(5, 2),
    E4M3FN: FloatFormat(4, 3, "nan"),
    E2M1: FloatFormat(2, 1, "none"),
    E1M2: FloatFormat(1, 2, "none"),
}
