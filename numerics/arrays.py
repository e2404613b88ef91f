"""The arrays that users give and get, also of the dtypes that numpy lacks."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from .dtypes import DType, as_dtype, dtype_of
from .errors import AscendError
from .rounding import decode, encode, encode_number


class SealedArray(np.ndarray):
    """HiFloat8 or e1m2 numbers, which ml_dtypes lacks. The dtype is `DType.sealed`.

    They print, compare and convert with `astype` as numbers, and arithmetic on them gives f32.
    Conversions that bypass this class, such as `np.asarray(x, "f4")`, raise. `.view(np.uint8)`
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
        if any(isinstance(array, SealedArray) for array in written):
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
    """Return a method that calls ndarray's method `name` on the decoded numbers."""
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
    """Return a view of `array` for users, with ml_dtypes' dtype or else as a `SealedArray`."""
    if array.dtype.isbuiltin == 1:
        return array
    dtype = dtype_of(array)
    viewed = np.asarray(array).view(dtype.numpy) if dtype.library != "numpy" else array
    return viewed.view(SealedArray) if dtype.library == "en_dtypes" else viewed


def as_array(given: Any, what: str) -> np.ndarray:
    """Return a user's array, tensor or list as an ndarray. Errors call it `what`.

    An array or a tensor is not copied.
    """
    if isinstance(given, list | tuple):
        given = [_unmasked(item, what) for item in given] if _holds_arrays(given) else given
    try:
        if type(getattr(given, "dtype", None)).__module__ == "torch":
            return _from_torch(given)
        array = np.asarray(_unmasked(given, what))
    except AscendError:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        raise AscendError(f"cannot read {what} as an array: {error}") from None
    if isinstance(given, list | tuple) and _may_have_lost_bits(array):
        numbers = np.array(given, object)
        if all(isinstance(number, Integral) and int(number) >= 0 for number in numbers.flat):
            return numbers.astype(np.uint64)
    return array


def in_native_order(array: np.ndarray) -> np.ndarray:
    """Return `array` in the host's byte order, copied only if it has the other."""
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_array_of(given: Any, dtype: DType, what: str) -> np.ndarray:
    """Return the encodings in `dtype` of a number or of nested lists, each rounded once."""
    array = as_array(given, what)
    if array.dtype.kind in "OSU" or (np.iscomplexobj(array) and dtype.kind != "complex"):
        raise AscendError(f"{what} must hold numbers of {dtype}")
    if array.dtype.isbuiltin != 1:
        array = np.asarray(present(array).astype(np.float32))
    is_exact = dtype.kind == "complex" or not _may_have_lost_bits(array)
    numbers: Any = array.reshape(-1) if is_exact else np.array(given, object).reshape(-1)
    if dtype.is_integer and numbers.size:
        least, greatest = dtype.integer_range
        for number in np.array([numbers.min(), numbers.max()], numbers.dtype).tolist():
            if not least - 1 < number < greatest + 1:
                raise AscendError(f"{what} holds {number}, which is not a value of {dtype}")
    with np.errstate(all="ignore"):
        codes = encode(numbers, dtype) if is_exact else [encode_number(x, dtype) for x in numbers]
    return np.reshape(codes, array.shape)


def _may_have_lost_bits(array: np.ndarray) -> bool:
    """Return whether numpy may have rounded a list's large integers to make this f64 array.

    It does so if they fit no one integer type, or if the list also holds a float.
    """
    return array.dtype == np.float64 and bool((np.abs(array) >= 2.0**53).any())


def _holds_arrays(items: Sequence[Any]) -> bool:
    return bool(items) and isinstance(items[0], np.ndarray)


def _unmasked(given: Any, what: str) -> Any:
    if isinstance(given, np.ndarray) and np.any(getattr(given, "mask", False)):
        raise AscendError(f"{what} has masked elements; give them values with .filled(value)")
    return given


def _from_torch(tensor: Any) -> np.ndarray:
    """Return a tensor's memory as an array. A dtype that numpy lacks goes through integers."""
    torch = sys.modules["torch"]  # Whoever made the tensor has imported it.
    dtype = as_dtype(str(tensor.dtype).removeprefix("torch."))
    tensor = tensor.detach().resolve_conj().resolve_neg()
    if dtype.library == "numpy":
        return tensor.numpy()
    if dtype.bits < 8:
        raise TypeError(f"{tensor.dtype} is only a label on bytes")
    return tensor.view(getattr(torch, f"int{dtype.bits}")).numpy().view(dtype.sealed)


def as_writable(given: Any, what: str) -> np.ndarray:
    """Return the memory of an array or a tensor that a user gave for a result, or refuse it."""
    is_torch = hasattr(given, "data_ptr")
    is_copy = is_torch and (given.is_conj() or given.is_neg())
    array = as_array(given, what) if is_torch or isinstance(given, np.ndarray) else None
    if array is None or is_copy or not array.flags.writeable:
        raise AscendError(f"{what} must be an array that can be written")
    return array
