"""The arrays that users get, for the dtypes that numpy lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import dtype_of
from .errors import AscendError
from .rounding import decode, encode


class SealedArray(np.ndarray):
    """HiFloat8 or e1m2 numbers, which ml_dtypes lacks. The dtype is `DType.sealed`.

    They print, compare and convert as numbers, and arithmetic on them gives f32. `.view(np.uint8)`
    gives the codes, and `.view(en_dtypes.hifloat8)` the same memory as en_dtypes' array.
    """

    @np.errstate(all="ignore")
    def _numbers(self) -> np.ndarray:
        dtype = dtype_of(self)
        return np.asarray(decode(np.asarray(self).view(dtype.storage), dtype))

    def _not_in_place(self) -> AscendError:
        return AscendError(f"numpy cannot compute in {dtype_of(self)}; assign the result to it")

    def view(self, *args: Any, **kwargs: Any) -> Any:
        viewed = super().view(*args, **kwargs)
        return viewed if viewed.dtype == self.dtype else np.asarray(viewed)

    def astype(self, dtype: Any, *args: Any, **kwargs: Any) -> Any:
        if np.dtype(dtype) == self.dtype:
            return super().astype(dtype, *args, **kwargs)
        return self._numbers().astype(dtype, *args, **kwargs)

    def sort(self, *args: Any, **kwargs: Any) -> None:
        self[...] = np.sort(self._numbers(), *args, **kwargs)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if isinstance(part, np.void):
            return np.asarray(part).view(SealedArray)._numbers()[()]
        return part if part.dtype == self.dtype else np.asarray(part)

    def __setitem__(self, index: Any, numbers: Any) -> None:
        dtype = dtype_of(self)
        with np.errstate(all="ignore"):
            codes = encode(np.asarray(_as_numbers(numbers), np.float64), dtype)
        self.view(dtype.storage)[index] = codes

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        written = inputs[:1] if method == "at" else kwargs.get("out", ())
        if any(isinstance(each, SealedArray) for each in written):
            raise self._not_in_place()
        return getattr(ufunc, method)(*map(_as_numbers, inputs), **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in _MOVES_DATA:
            return present(super().__array_function__(function, types, args, kwargs))
        if function in _WRITES_IN_PLACE and isinstance(args[0], SealedArray):
            raise self._not_in_place()
        if function in _KEEPS_DTYPE:
            return super().__array_function__(function, types, args, kwargs)
        return function(*_as_numbers(args), **{k: _as_numbers(v) for k, v in kwargs.items()})

    def __repr__(self) -> str:
        numbers = np.array2string(self._numbers(), separator=", ", prefix="array(")
        return f"array({numbers}, dtype={dtype_of(self).spellings[0]})"


def _on_numbers(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(_as_numbers(self), name)(
        *_as_numbers(args), **kwargs
    )


# These would otherwise read the codes, which do not even sort as the numbers do.
for _name in (
    *("__eq__", "__ne__", "__bool__", "__int__", "__float__", "__str__", "item", "tolist"),
    *("argmax", "argmin", "argsort", "argpartition", "searchsorted", "nonzero"),
    *("mean", "std", "var", "round", "dot"),
):
    setattr(SealedArray, _name, _on_numbers(_name))

_MOVES_DATA = {
    *(np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.squeeze, np.expand_dims),
    *(np.broadcast_to, np.concatenate, np.stack, np.tile, np.repeat, np.flip, np.roll, np.copy),
    *(np.empty_like, np.zeros_like),
}
_KEEPS_DTYPE = {np.shares_memory, np.may_share_memory, np.save, np.savez, np.split, np.array_split}
_WRITES_IN_PLACE = {np.copyto, np.put, np.place, np.putmask, np.put_along_axis, np.fill_diagonal}


def _as_numbers(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_as_numbers, value))
    return value._numbers() if isinstance(value, SealedArray) else value


def present(array: np.ndarray) -> np.ndarray:
    """The same memory as users get it: with ml_dtypes' dtype if there is one, else sealed."""
    if array.dtype.isbuiltin == 1:
        return array
    dtype = dtype_of(array)
    viewed = np.asarray(array).view(dtype.numpy) if dtype.library != "numpy" else array
    return viewed.view(SealedArray) if dtype.library == "en_dtypes" else viewed


def as_array(given: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise AscendError(f"cannot read {what} as an array: {error}") from None
