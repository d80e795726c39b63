"""NumPy's types beside Weft's, and conversions that lose no integer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

DType = np.dtype[Any]

# By weft_scalar.
DTYPES: dict[int, DType] = {scalar: np.dtype(code) for scalar, code in enumerate("?bBhHiIlLefd", 1)}
SCALARS = {dtype: scalar for scalar, dtype in DTYPES.items()}

for _dtype in [*SCALARS, np.dtype(np.longlong), np.dtype(np.ulonglong)]:
    _native.register_dtype(_dtype, SCALARS[_dtype])


def address_of(data: NDArray[Any]) -> int:
    return data.ctypes.data


def converted(data: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """Contiguous, aligned and of that type. Reals may be rounded, but an integer must fit."""
    if data.dtype.kind in "iu" and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if data.size and not np.can_cast(data.dtype, dtype):
            for extreme in (int(data.min()), int(data.max())):
                if not limits.min <= extreme <= limits.max:
                    raise OverflowError(f"the data holds {extreme}, which does not fit {dtype}")
    elif not np.can_cast(data.dtype, dtype, "equiv" if dtype.names else "same_kind"):
        raise TypeError(f"data of type {data.dtype} cannot be taken as {dtype}")
    if data.dtype == dtype == np.bool_:
        data = np.asarray(data.view(np.uint8) != 0)  # Pillow's true is 255, and gpu.js kernels read the bytes
    return np.require(data, dtype, ["C", "A"])


def narrowed(data: NDArray[Any]) -> NDArray[Any]:
    """As lazy arrays and gpu.js take it: integers have at most 32 bits, and booleans are bytes."""
    kind, width = data.dtype.kind, data.dtype.itemsize
    if kind not in "biuf":
        raise TypeError(f"expected real numbers, not data of type {data.dtype}")
    return converted(data, np.dtype("u1" if kind == "b" else f"{kind}{min(width, 8 if kind == 'f' else 4)}"))
