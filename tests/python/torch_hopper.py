"""On the CPU, PyTorch lacks most of the scaled products that it has on Hopper. Importing this supplies them."""

import warnings

import torch
import torch.nn.functional as F


def spread(scales, rows, cols):
    """A scale for each element."""
    scales = scales.reshape(1, 1) if scales.numel() == 1 else scales
    for dim, size in enumerate((rows, cols)):
        if scales.shape[dim] not in (1, size):
            scales = scales.repeat_interleave(128, dim).narrow(dim, 0, size)
    return scales


def scaled_mm(a, b, scale_a, scale_b, bias=None, scale_result=None, out_dtype=None, use_fast_accum=False, *, out=None):
    left, right = a.float() * spread(scale_a, *a.shape), b.float() * spread(scale_b, *b.shape)
    sums = (left[:, :, None] * right).sum(1) + (0 if bias is None else bias)
    return sums.to(out_dtype or a.dtype) if out is None else out.copy_(sums)


def scaled_grouped_mm(a, b, scale_a, scale_b, offs, bias=None, scale_result=None, out_dtype=None, use_fast_accum=False):
    runs = zip([0, *offs.tolist()], offs.tolist(), b, scale_b)
    parts = [scaled_mm(a[i:j], w, scale_a[i:j, None], s[None], out_dtype=torch.bfloat16) for i, j, w, s in runs]
    return F.pad(torch.cat(parts), (0, 0, 0, len(a) - offs[-1]))


def scaled_mm_v2(a, b, of_a, _recipe_a, _swizzle_a, of_b, _recipe_b, _swizzle_b, bias, out_dtype, *_, out=None):
    return scaled_mm(a, b, of_a[0], of_b[0], bias, None, out_dtype, out=out)


def scaled_grouped_mm_v2(a, b, of_a, _recipe_a, _swizzle_a, of_b, _recipe_b, _swizzle_b, offs, *_):
    return scaled_grouped_mm(a, b, of_a[0], of_b[0], offs)


_library = torch.library.Library("aten", "IMPL")
with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    for _kernel in (scaled_mm, scaled_grouped_mm, scaled_mm_v2, scaled_grouped_mm_v2):
        for _overload in ("",) if "grouped" in _kernel.__name__ else ("", ".out"):
            _library.impl(f"_{_kernel.__name__}{_overload}", _kernel, "CPU", allow_override=True)
