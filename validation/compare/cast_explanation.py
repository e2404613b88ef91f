"""Working out, from a cast's source and result, how it rounded and whether it saturated."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from ...numerics.casts.convert import convert, round_to_whole
from ...numerics.casts.pairs import AICPU_PAIRS, OPERATOR_PAIRS, checked_cast
from ...numerics.casts.rules import is_exact, modes_for, part_of, saturation_matters
from ...numerics.casts.units import cast_element
from ...numerics.dtypes import BF16, F16, F32, DType
from ...numerics.modes import Mode, Unit
from ..printing import format_elements
from . import check_comparable
from .differences import Tensor, blocks, differing, element_type


@dataclass(frozen=True)
class Method:
    """One way to cast. `saturate` is None if the flag can make no difference."""

    mode: Mode | None = None
    saturate: bool | None = None
    through: str | None = None
    unit: Unit = Unit.AICORE

    def __str__(self) -> str:
        if self.unit is not Unit.AICORE:
            return f"the cast of the unit '{self.unit}'"
        words = [f"mode {self.mode}" if self.mode else "an exact conversion"]
        if self.through:
            words = [f"rounding twice, to nearest, through {self.through}"]
        if self.saturate is not None:
            words.append("saturating" if self.saturate else "not saturating")
        return ", ".join(words)


@dataclass(frozen=True)
class CastExplanation:
    """How well each way to cast explains a result."""

    source: str
    result: str
    size: int
    misses: dict[Method, int]
    """How many elements each method fails to explain, the best and plainest first."""
    counterexample: str | None

    @property
    def matching(self) -> list[Method]:
        """The methods that explain every element: only single instructions, if any of those do."""
        matching = [method for method, count in self.misses.items() if count == 0]
        plain = [method for method in matching if method.unit is Unit.AICORE and not method.through]
        return plain or matching

    @property
    def passed(self) -> bool:
        return bool(self.matching)

    def __str__(self) -> str:
        cast = f"{self.source} to {self.result}"
        if not self.passed:
            method, count = next(iter(self.misses.items()))
            return (
                f"FAIL: no cast from {cast} explains all {self.size} elements\n"
                f"  closest  {method}, which misses {count}\n"
                f"  first    {self.counterexample}"
            )
        saturating = {m.mode for m in self.matching if m.saturate}
        both = saturating & {m.mode for m in self.matching if m.saturate is False}
        texts = [
            f"{Method(m.mode, None, m.through)}, saturating or not" if m.mode in both else str(m)
            for m in self.matching
        ]
        first, *others = dict.fromkeys(texts)
        lines = [f"explained: {cast} is {first}, on all {self.size} elements"]
        return "\n".join(lines + [f"  or     {text}" for text in others])

    def to_json(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "source": self.source,
            "result": self.result,
            "size": self.size,
            "matching": [asdict(method) for method in self.matching],
            "tried": [asdict(method) | {"misses": n} for method, n in self.misses.items()],
            "counterexample": self.counterexample,
        }


def explain_cast(result: Tensor, source: Tensor) -> CastExplanation:
    """Try each way to cast `source` to the dtype of `result`, and return how well each fits."""
    check_comparable(result, source, "source")
    src, dst = part_of(element_type(source)), part_of(element_type(result))
    methods = dict(_methods(src, dst))
    misses = dict.fromkeys(methods, 0)
    examples: dict[Method, str] = {}
    with np.errstate(all="ignore"):
        for start, (actual, given) in blocks(result, source):
            for method, cast in methods.items():
                expected = cast(given.view(src.storage)).view(dst.sealed)
                wrong = differing(actual, expected)
                misses[method] += int(np.count_nonzero(wrong))
                if misses[method] and method not in examples:
                    at = int(np.argmax(wrong))
                    x, y, z = (
                        format_elements(a[at : at + 1])[0] for a in (given, actual, expected)
                    )
                    examples[method] = f"element {start + at}: {x} became {y}, and not {z}"
    ranked = dict(sorted(misses.items(), key=lambda item: item[1]))
    example = examples.get(next(iter(ranked)))
    return CastExplanation(src.name, dst.name, result.size, ranked, example)


def _methods(src: DType, dst: DType) -> Iterator[tuple[Method, Callable[..., np.ndarray]]]:
    modes = [mode for mode in modes_for(src, dst) if mode is not Mode.NONE]
    rounds = not is_exact(src, dst) and (src.is_float or dst.is_float) and dst.kind != "bool"
    flags = (False, True) if saturation_matters(src, dst) else (None,)
    for saturate in flags:
        step = partial(convert, dst=dst, saturate=bool(saturate))
        for mode in modes if rounds else [None]:
            yield Method(mode, saturate), partial(step, src=src, mode=mode or Mode.NONE)
    if src is dst is F32:
        yield from (
            (Method(m), partial(round_to_whole, mode=m)) for m in modes if m is not Mode.ODD
        )
    for middle in (F32, F16, BF16):
        if dst.is_float and dst.bits < middle.bits and not is_exact(src, middle):
            for saturate in flags:
                twice = partial(_twice, src=src, middle=middle, dst=dst, saturate=bool(saturate))
                yield Method(Mode.RINT, saturate, middle.name), twice
    for unit, pairs in ((Unit.AICPU, AICPU_PAIRS), (Unit.OPERATOR, OPERATOR_PAIRS)):
        if (src, dst) in pairs:
            yield Method(unit=unit), cast_element(checked_cast(src, dst, unit))


def _twice(x: np.ndarray, *, src: DType, middle: DType, dst: DType, saturate: bool) -> np.ndarray:
    first = convert(x, src=src, dst=middle, mode=Mode.NONE, saturate=saturate)
    return convert(first, src=middle, dst=dst, mode=Mode.NONE, saturate=saturate)
