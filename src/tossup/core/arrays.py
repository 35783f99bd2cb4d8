"""The types of NumPy arrays and records, as the engines use them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one row of a structured array; kernels reach its fields as attributes


def record_type(**fields: Any) -> np.dtype[np.void]:
    """The layout of a record: a type for each field, or a type and a shape."""
    return np.dtype(list(fields.items()), align=True)
