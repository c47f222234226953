"""How an op is declared.

An op is a function. Its positional parameters are the node's inputs, and its keyword-only ones are
the attributes that it implements, with defaults taken from the schema. It returns one value, or a
tuple of them.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from case_data import Tensor, is_float, type_name

Op: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Op)

# By name, then by the opset in which a version of the op first appeared.
OPS: dict[str, dict[int, Op]] = {}


def op(name: str, *versions: int) -> Callable[[F], F]:
    """Registers exactly these versions, so that a newer one is refused until it has been read."""

    def register(function: F) -> F:
        OPS.setdefault(name, {}).update(dict.fromkeys(versions, function))
        return function

    return register


def formula(name: str, *versions: int) -> Callable[[F], F]:
    """Like `op`, but floats are computed in float64 and rounded to the first input's type."""

    def register(function: F) -> F:
        @functools.wraps(function)
        def rounded(*inputs: Any, **attributes: Any) -> tuple[Tensor, ...]:
            widened = (x if x is None else convert_floats(x, np.float64) for x in inputs)
            results = as_tuple(function(*widened, **attributes))
            return tuple(convert_floats(np.asarray(y), inputs[0].dtype) for y in results)

        op(name, *versions)(rounded)
        return function

    return register


def convert_floats(x: Tensor, dtype: Any) -> Tensor:
    return x.astype(dtype) if is_float(type_name(x)) else x


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def unimplemented(what: str) -> NotImplementedError:
    return NotImplementedError(f"{what} is not implemented")


def from_front(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank
