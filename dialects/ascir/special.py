"""AscIR's special functions, which follow `torch.special`."""

from xdsl.irdl import irdl_op_definition
from xdsl.utils.exceptions import VerifyException

from ..ascend.clauses import Int
from ..ascend.types import dtype_in
from .pointwise import BinaryOp, UnaryOp


class PolynomialOp(BinaryOp):
    """The polynomial of degree `x2`, at `x1`. A negative degree gives 0."""

    def check_dtypes(self) -> None:
        self.check_same_dtype(self.x1.type, self.y.type)
        if not dtype_in(self.x2).is_integer:
            raise VerifyException(f"needs an integer degree, found {dtype_in(self.x2)}")


class ChebyshevOp(UnaryOp):
    """The polynomial of degree `n`, at `2 x - 1`. A negative degree gives 0."""

    n = Int()


@irdl_op_definition
class AiryAiOp(UnaryOp):
    name = "ascir.airy_ai"
    MATHS = "airy_ai"


@irdl_op_definition
class BesselJ0Op(UnaryOp):
    name = "ascir.bessel_j0"
    MATHS = "bessel_j0"


@irdl_op_definition
class BesselJ1Op(UnaryOp):
    name = "ascir.bessel_j1"
    MATHS = "bessel_j1"


@irdl_op_definition
class BesselY0Op(UnaryOp):
    name = "ascir.bessel_y0"
    MATHS = "bessel_y0"


@irdl_op_definition
class BesselY1Op(UnaryOp):
    name = "ascir.bessel_y1"
    MATHS = "bessel_y1"


@irdl_op_definition
class ModifiedBesselI0Op(UnaryOp):
    name = "ascir.modified_bessel_i0"
    MATHS = "bessel_i0"


@irdl_op_definition
class ModifiedBesselI1Op(UnaryOp):
    name = "ascir.modified_bessel_i1"
    MATHS = "bessel_i1"


@irdl_op_definition
class ModifiedBesselK0Op(UnaryOp):
    name = "ascir.modified_bessel_k0"
    MATHS = "bessel_k0"


@irdl_op_definition
class ModifiedBesselK1Op(UnaryOp):
    name = "ascir.modified_bessel_k1"
    MATHS = "bessel_k1"


@irdl_op_definition
class ScaledModifiedBesselK0Op(UnaryOp):
    name = "ascir.scaled_modified_bessel_k0"
    MATHS = "scaled_bessel_k0"


@irdl_op_definition
class ScaledModifiedBesselK1Op(UnaryOp):
    name = "ascir.scaled_modified_bessel_k1"
    MATHS = "scaled_bessel_k1"


@irdl_op_definition
class SphericalBesselJ0Op(UnaryOp):
    name = "ascir.spherical_bessel_j0"
    MATHS = "spherical_bessel_j0"


@irdl_op_definition
class DigammaOp(UnaryOp):
    name = "ascir.digamma"
    MATHS = "digamma"


@irdl_op_definition
class LgammaOp(UnaryOp):
    name = "ascir.lgamma"
    MATHS = "lgamma"


@irdl_op_definition
class ErfcxOp(UnaryOp):
    name = "ascir.erfcx"
    MATHS = "erfcx"


@irdl_op_definition
class ErfinvOp(UnaryOp):
    name = "ascir.erfinv"
    MATHS = "erfinv"


@irdl_op_definition
class NdtrOp(UnaryOp):
    name = "ascir.ndtr"
    MATHS = "ndtr"


@irdl_op_definition
class NdtriOp(UnaryOp):
    name = "ascir.ndtri"
    MATHS = "ndtri"


@irdl_op_definition
class IgammaOp(BinaryOp):
    name = "ascir.igamma"
    MATHS = "igamma"


@irdl_op_definition
class IgammacOp(BinaryOp):
    name = "ascir.igammac"
    MATHS = "igammac"


@irdl_op_definition
class ZetaOp(BinaryOp):
    name = "ascir.zeta"
    MATHS = "zeta"


@irdl_op_definition
class LaguerrePolynomialLOp(PolynomialOp):
    name = "ascir.laguerre_polynomial_l"
    MATHS = "laguerre"


@irdl_op_definition
class LegendrePolynomialPOp(PolynomialOp):
    name = "ascir.legendre_polynomial_p"
    MATHS = "legendre"


@irdl_op_definition
class ShiftedChebyshevPolynomialTOp(ChebyshevOp):
    name = "ascir.shifted_chebyshev_polynomial_t"
    MATHS = "shifted_chebyshev_t"


@irdl_op_definition
class ShiftedChebyshevPolynomialUOp(ChebyshevOp):
    name = "ascir.shifted_chebyshev_polynomial_u"
    MATHS = "shifted_chebyshev_u"


@irdl_op_definition
class ShiftedChebyshevPolynomialVOp(ChebyshevOp):
    name = "ascir.shifted_chebyshev_polynomial_v"
    MATHS = "shifted_chebyshev_v"


@irdl_op_definition
class ShiftedChebyshevPolynomialWOp(ChebyshevOp):
    name = "ascir.shifted_chebyshev_polynomial_w"
    MATHS = "shifted_chebyshev_w"
