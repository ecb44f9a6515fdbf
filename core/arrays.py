"""Array types, including one that pydantic models can store as JSON."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Rgb = NDArray[np.uint8]

StoredFloats = Annotated[
    Floats,
    GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_plain_validator_function(
            lambda value: np.asarray(value, dtype=np.float64),
            serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist, when_used="json"),
        )
    ),
]
