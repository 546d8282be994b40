"""CuPy's and PyTorch's side of bench/groups/library.lua."""

import cupy
import torch
from timing import wall

INPUTS = {
    "unique_integers": lambda a, p: (a * p).int(),
    "bincount": lambda a, p: (a * p).int(),
    "nonzero": lambda a, p: torch.where(a > 0.5, a, 0),
    "sort_first": lambda a, p: a.T.contiguous(),
}

# PyTorch sorts with indices. Otherwise no rival does more: PyTorch's median is the lower of the
# middle two, CuPy's greatest elements are not in order, and its rows only ascend.
WORK = {
    "median": lambda xp, a, p: xp.median(a).item(),
    "unique": lambda xp, a, p: xp.unique(a),
    "unique_integers": lambda xp, a, p: xp.unique(a),
    "nonzero": lambda xp, a, p: xp.nonzero(a),
    "topk": lambda xp, a, k: a.topk(k) if xp is torch else a.argpartition(-k)[..., -k:],
    "bincount": lambda xp, a, p: xp.bincount(a),
    "roll": lambda xp, a, shift: xp.roll(a, shift, -1),
    "sort_first": lambda xp, a, p: xp.sort(a, 0),
    "sort_last": lambda xp, a, p: a.sort(descending=True) if xp is torch else xp.sort(a),
}


def work(library, name, parameter, *shape):
    a = torch.rand(shape, device="cuda")
    a = INPUTS[name](a, parameter) if name in INPUTS else a
    xp, a = (torch, a) if library == "torch" else (cupy, cupy.from_dlpack(a))
    slow = library == "cupy" and name in ("topk", "sort_first", "sort_last")
    return wall(2 if slow else 10, lambda: WORK[name](xp, a, parameter))
