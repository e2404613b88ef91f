"""Element functions and casts on fingerprints, and the rewrites that leave a term the same."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

import numpy as np

from ....dialects.ascend.families import Elementwise
from ....dialects.ascend.sizes import Shape
from ....interpreters.definedness import ABSORBED_BY_ZERO
from ....numerics import maths
from ....numerics.casts.convert import convert
from ....numerics.casts.rules import check_mode, default_mode, is_exact, saturation_matters
from ....numerics.dtypes import BOOL, F16, F32, I16, U8, U32, DType, dtype_of
from ....numerics.modes import Mode
from ....numerics.reductions import COMBINER_OF
from ....numerics.typed_element import Element
from . import words
from .moves import Moves
from .orderless import MOST_TERMS, orderless
from .terms import Places, Terms, narrowest_holder
from .words import HASH, HELD_IN, KIND, NOT_MINUS_ZERO, UNDEFINED_WORD

PLUS_ZERO, INTEGER_ZERO = words.of_number(0.0), words.of_number(0)
_COMMUTATIVE = {
    *COMBINER_OF,
    *(maths.equal, maths.not_equal, maths.logical_and, maths.logical_or, maths.logical_xor),
    *(maths.bitwise_and, maths.bitwise_or, maths.bitwise_xor),
}
_PACKAGE = __name__.partition(".")[0]


@dataclass(frozen=True)
class Laws:
    """Which terms count as the same, besides those that have the same bits in any case."""

    reorders: bool = False
    """Whether float sums and products may be taken in any order."""
    chains: bool = False
    """Whether that also holds for the products of elementwise ops."""
    splits_products: bool = False
    """Whether an integer matrix product may be cut up. That is always true, but dear to follow."""
    is_literal: bool = False
    """Whether a NaN's payload counts, so that no float term may be rewritten."""
    drops_zeros: bool = False
    """Whether a float zero vanishes as an integer's does. That is false, but guides a search."""


class ShowsPayloads(Exception):
    """A float that may be a computed NaN is read as bits, so the laws must be literal."""


def everywhere(*places: Places) -> Places:
    if any(each is False for each in places):
        return False
    return reduce(np.logical_and, [x for x in places if x is not True] or [True])


def anywhere(*places: Places) -> Places:
    if any(each is True for each in places):
        return True
    return reduce(np.logical_or, [x for x in places if x is not False] or [False])


def overlaid(base: Terms, places: Places, other: Terms) -> Terms:
    """`base`, with the elements of `other` at `places`."""
    if places is False or not np.any(places):
        return base
    array = np.where(places, other.words, base.words)
    array.flags.writeable = False
    return base.moved(array, other)


class Elements(Moves):
    def __init__(self, laws: Laws) -> None:
        super().__init__()
        self.laws = laws

    def completed(
        self,
        symbolic: Callable[[], Terms],
        concrete: Callable[[], np.ndarray],
        is_constant: Places,
        is_undefined: Places,
    ) -> Terms:
        """A result that is folded where its operands are constants, and undefined where one is."""
        if is_constant is True:
            return Terms.constants(concrete())
        result = symbolic()
        if is_constant is not False and np.any(is_constant):
            result = overlaid(result, is_constant, Terms.constants(concrete()))
        return overlaid(result, is_undefined, Terms.filled(UNDEFINED_WORD, (), result.dtype))

    def _map(self, element: Element, operands: Sequence[Any], shape: Shape) -> Any:
        function, dtype = element.function, element.result
        if function is convert and self._only_widens(operands[0], dtype):
            return replace(operands[0].frozen(), dtype=dtype, is_computed=True)
        choices: Sequence[int] = getattr(function, "choices", ())
        needed = [x for n, x in enumerate(operands) if n not in choices]
        absorbs = function in ABSORBED_BY_ZERO and not any(x.is_float for x in element.sources)
        result = self.completed(
            lambda: self._applied(element, operands),
            lambda: self.numpy._map(element, [each.values() for each in operands], shape),  # pyright: ignore[reportPrivateUsage]
            everywhere(*(each.constant_places() for each in operands)),
            not absorbs and anywhere(*(each.undefined_places() for each in needed)),
        )
        # A narrow float that is chosen goes through f32, which may change a NaN's payload.
        if choices and not (self.laws.is_literal and dtype.computed_in is not dtype):
            result = self._chosen(result, element, operands, choices)
        elif absorbs or (self.laws.drops_zeros and function is maths.multiply):
            is_zero = anywhere(*map(_is_zero, operands))
            result = overlaid(result, is_zero, self.constant(0, dtype))
        return self.broadcast(result, shape)

    def _only_widens(self, x: Terms, to: DType) -> bool:
        if self.laws.is_literal or not is_exact(x.dtype, to):
            return False
        return x.dtype.is_float == to.is_float or x.constant_places() is False

    def _chosen(
        self, result: Terms, element: Element, operands: Sequence[Terms], choices: Sequence[int]
    ) -> Terms:
        """Where constants make the choice, the result is the operand that they choose."""
        deciding = (x.constant_places() for n, x in enumerate(operands) if n not in choices)
        is_decided = everywhere(*deciding)
        if is_decided is False or any(operands[n].dtype is not result.dtype for n in choices):
            return result
        marks = [np.uint8(n + 1) if n in choices else x.values() for n, x in enumerate(operands)]
        chosen = self.numpy.map(
            element.function, list(map(np.asarray, marks)), U8, **element.options
        )
        options = {0: self.constant(0, result.dtype)} | {n + 1: operands[n] for n in choices}
        for mark, option in options.items():
            result = overlaid(result, everywhere(is_decided, chosen == mark), option)
        return result

    def _applied(self, element: Element, operands: Sequence[Terms]) -> Terms:
        """A narrow op is the op in f32 and then a rounding."""
        function, sources, dtype = element.function, element.sources, element.result
        if function is convert:
            return self._converted(operands[0], dtype, **_effective(**element.options))
        is_raw = hasattr(function, "on_encodings")
        has_floats = any(each.is_float for each in (*sources, dtype))
        may_be_nan = any(each.is_computed and each.dtype.is_float for each in operands)
        if may_be_nan and not self.laws.is_literal and _may_read_bits(function):
            raise ShowsPayloads
        if is_raw or (self.laws.is_literal and has_floats):
            result = _hashed(_key(element), operands, dtype)
            result.is_computed = any(x.is_computed for x in operands) or not _may_read_bits(
                function
            )
            return result
        if function is maths.square:
            return self._applied(Element(maths.multiply, sources * 2, dtype), [*operands] * 2)
        wide = _widened(element)
        is_uniform = len(set(wide.sources)) == 1
        if function in COMBINER_OF and is_uniform and wide.result is not BOOL:
            raw = self._combined(COMBINER_OF[function], wide, *map(self.widen, operands))
        else:
            raw = _hashed(
                _key(wide), operands, wide.result, function in _COMMUTATIVE and is_uniform
            )
        if raw.dtype.is_float and dtype.is_integer:
            return self._converted(raw, dtype, Mode.TRUNC, saturation_matters(raw.dtype, dtype))
        return self._converted(raw, dtype, default_mode(dtype), saturate=False)

    def _converted(self, x: Terms, to: DType, mode: Mode, saturate: bool) -> Terms:
        source = x.dtype
        if source is to:
            return x
        if self.laws.is_literal and (source.is_float or to.is_float):
            return _hashed(words.key_of("cast", source, to, mode, saturate), [x], to)
        if to is F16 and not source.is_float and not is_exact(source, to):
            return self._converted(self._converted(x, F32, Mode.RINT, False), to, mode, saturate)
        # Saturation changes an infinity, so only an integer is sure to come through it.
        unchanged = [
            kind
            for kind in x.exact_kinds()
            if (holder := words.HOLDER.get(kind)) and is_exact(holder, to)
            if mode is not Mode.HYBRID and not (saturate and holder.is_float)
        ]
        kept = replace(x.frozen(), dtype=to, is_computed=True)
        if len(unchanged) == len(x.kinds):
            return kept
        rounds = to is not BOOL and (source.is_float or to.is_float)
        key = words.key_of("cast", source.is_float, to, rounds and mode, saturate)
        key = words.key_of(key, source) if mode is Mode.HYBRID else key
        is_unchanged = bool(unchanged) and np.isin(x.words & KIND, unchanged)
        return overlaid(_hashed(key, [x], to), is_unchanged, kept)

    def is_orderless(self, combiner: str, dtype: DType) -> bool:
        if not dtype.is_float:
            return dtype is not BOOL
        return not self.laws.is_literal and (self.laws.reorders or combiner in ("max", "min"))

    def _combined(self, combiner: str, element: Element, x: Terms, y: Terms) -> Terms:
        dtype, count = x.dtype, x.multiplicity + y.multiplicity
        group, kind = orderless(combiner, dtype), HELD_IN[dtype]
        if combiner in ("max", "min"):
            kind = HELD_IN[narrowest_holder(x, y)]
        elif combiner == "sum" and any(each.exact_kinds() == {NOT_MINUS_ZERO} for each in (x, y)):
            kind = NOT_MINUS_ZERO
        is_chain = combiner == "prod" and dtype.is_float and isinstance(self.op, Elementwise)
        if (
            self.is_orderless(combiner, dtype)
            and count <= MOST_TERMS
            and self.laws.chains >= is_chain
        ):
            result = Terms.computed(
                group.lower(group.lift(x.words) + group.lift(y.words)), dtype, kind
            )
            result.multiplicity = count
        else:
            hashes = words.combined(_key(element), [x.words, y.words], commutes=True)
            result = Terms.computed(hashes, dtype, kind)
        for one, other in ((x, y), (y, x)):
            if one.constant_places() is not False:
                is_neutral = self.neutral_places(one, combiner)
                if combiner == "sum" and NOT_MINUS_ZERO in other.kinds:
                    is_zero = one.words & HASH == PLUS_ZERO
                    is_neutral = is_neutral | (is_zero & (other.words & KIND == NOT_MINUS_ZERO))
                result = overlaid(result, is_neutral, other)
        return result

    def neutral_places(self, x: Terms, combiner: str) -> np.ndarray:
        """In a float sum only -0 is neutral: +0 would change the sign of a zero."""
        is_neutral = x.words & HASH == orderless(combiner, x.dtype).neutral
        if combiner == "sum" and self.laws.drops_zeros:
            return is_neutral | _is_zero(x)
        return is_neutral


def _is_zero(x: Terms) -> Places:
    zero = PLUS_ZERO if x.dtype.is_float else INTEGER_ZERO
    return x.constant_places() is not False and x.words & HASH == zero


def _hashed(
    key: np.uint64, operands: Sequence[Terms], dtype: DType, commutes: bool = False
) -> Terms:
    return Terms.computed(words.combined(key, [x.words for x in operands], commutes), dtype)


@cache
def _key(element: Element) -> np.uint64:
    name = words.name_of(element.function)
    return words.key_of(name, element.sources, element.result, element.options)


@cache
def _widened(element: Element) -> Element:
    """`element` on the dtypes in which it computes, up to where its result is rounded."""
    sources, options = tuple(each.computed_in for each in element.sources), dict(element.options)
    if element.function is maths.divide and any(each.is_float for each in sources):
        options.pop("dtype", None)  # It matters for integers alone.
    raw = element.function(*(np.ones(1, each.storage) for each in sources), **options)
    return Element(element.function, sources, dtype_of(np.asarray(raw)), options)


def _effective(src: DType, dst: DType, mode: Mode, saturate: bool) -> dict[str, Any]:
    """The mode and the saturation that `convert` comes to use."""
    check_mode(src, dst, mode)
    is_default = mode is Mode.NONE or is_exact(src, dst)
    saturate = (saturate and saturation_matters(src, dst)) or (src is I16 and dst is U32)
    return {"mode": default_mode(dst) if is_default else mode, "saturate": saturate}


def _may_read_bits(function: Callable[..., Any]) -> bool:
    """A bitcast does, and a plug-in's function might. Our element maths takes all NaNs as one."""
    module = getattr(function, "__module__", "")
    if module.startswith(f"{_PACKAGE}.numerics") or hasattr(function, "choices"):
        return False
    return hasattr(function, "on_encodings") or not module.startswith(_PACKAGE)
