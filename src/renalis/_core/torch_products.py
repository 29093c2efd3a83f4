"""Matrix products in torch, by the quicker of its two CPU libraries."""

from typing import Any

import torch
from torch import Tensor

# torch multiplies with MKL. On AMD's processors with AVX-512 its oneDNN is twice as fast, at the same precision.
_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# oneDNN compiles each new shape, which only a large product repays.
_LEAST_WORK = 2**22


def _is_for_onednn(a: Tensor, b: Tensor) -> bool:
    return _ONEDNN and a.is_cpu and a.numel() * b.shape[1] >= _LEAST_WORK


def times(a: Tensor, b: Tensor) -> Tensor:
    """``a @ b``, outside autograd."""
    return torch.ops.mkldnn._linear_pointwise(a, b.T, None, "none", [], "") if _is_for_onednn(a, b) else a @ b


class _Times(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor) -> Tensor:
        context.save_for_backward(a, b)
        return times(a, b)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, Tensor]:
        a, b = context.saved_tensors
        # In the layout of b, so that nothing has to be transposed in memory.
        return times(slope, b.T), times(a.T, slope) if b.is_contiguous() else times(slope.T, a).T


def layer(signal: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    """``signal @ weights + bias``, for autograd."""
    return (
        _Times.apply(signal, weights) + bias if _is_for_onednn(signal, weights) else torch.addmm(bias, signal, weights)
    )
