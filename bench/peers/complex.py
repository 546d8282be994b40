"""CuPy's and PyTorch's side of bench/groups/complex.lua."""

import cupy
import torch
from timing import wall

WORK = {
    "square": lambda xp, a: a * a,
    "inverse": lambda xp, a: xp.reciprocal(a),
    "abs": lambda xp, a: xp.abs(a),
    "exp": lambda xp, a: xp.exp(a),
    "sqrt": lambda xp, a: xp.sqrt(a),
    "log": lambda xp, a: xp.log(a),
    "sum_last": lambda xp, a: a.sum(2),
    "sum_outer": lambda xp, a: a.sum((0, 2)),
    "nanmean": lambda xp, a: xp.nanmean(a, 2),
}


def work(library, name, dtype, repeats):
    part = torch.float64 if dtype == "complex128" else torch.float32
    a = torch.rand((64, 1024, 1024), dtype=part, device="cuda")
    if dtype != "float32":
        a = torch.complex(a, 1 - a)
    xp, a = (cupy, cupy.from_dlpack(a)) if library == "cupy" else (torch, a)
    return wall(repeats, lambda: WORK[name](xp, a))
