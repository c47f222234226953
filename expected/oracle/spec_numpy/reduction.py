"""Ops that sum over axes."""

from collections.abc import Callable

import numpy as np
from case_data import Tensor

from .registry import formula


def register_sum(name: str, term: Callable[[Tensor], Tensor]) -> None:
    @formula(name, 1, 11, 13)
    def axes_as_attribute(x: Tensor, *, keepdims: int, axes: list[int] | None = None) -> Tensor:
        return total(term(x), axes or list(range(x.ndim)), keepdims)

    @formula(name, 18)
    def axes_as_input(
        x: Tensor, axes: Tensor | None = None, *, keepdims: int, noop_with_empty_axes: int
    ) -> Tensor:
        given = [] if axes is None else axes.tolist()
        default = [] if noop_with_empty_axes else list(range(x.ndim))
        return total(term(x), given or default, keepdims)


def total(terms: Tensor, axes: list[int], keepdims: int) -> Tensor:
    # Without `dtype`, NumPy would widen small integers.
    return np.asarray(np.sum(terms, tuple(axes), dtype=terms.dtype, keepdims=bool(keepdims)))


register_sum("ReduceL1", np.abs)
register_sum("ReduceSumSquare", np.square)


@formula("MatMul", 1, 9, 13)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return np.asarray(a @ b)
