"""CuPy's and PyTorch's side of bench/groups/ops.lua."""

import cupy
import torch
from timing import wall

torch.backends.cuda.matmul.allow_tf32 = False

WORK = {
    "add": lambda xp, a, b: a + b,
    "formula": lambda xp, a, b, c: 2 * a + b * c - 1,
    "add_row": lambda xp, a: a + a[0],
    "add_transposed": lambda xp, a, b: a + b.T,
    "sum": lambda xp, a: a.sum(),
    "sum_value": lambda xp, a: a.sum().item(),
    "argmax": lambda xp, a: a.argmax(),
    "argmax_value": lambda xp, a: a.argmax().item(),
    "sum_first": lambda xp, a: a.sum(0),
    "sum_last": lambda xp, a: a.sum(1),
    "cumsum": lambda xp, a: a.cumsum(0),
    "cumsum_last": lambda xp, a: a.cumsum(1),
    "sort": lambda xp, a: xp.sort(a),  # PyTorch always computes the indices too
    "argsort": lambda xp, a: xp.argsort(a),
    "uniform": lambda xp, a: uniform(xp, a.shape),
    "matmul": lambda xp, a, b: a @ b,
}


def uniform(xp, shape):
    if xp is torch:
        return torch.rand(shape, device="cuda")
    return cupy.random.random(shape, dtype=cupy.float32)


def work(library, name, repeats, *shape):
    xp, fn = torch if library == "torch" else cupy, WORK[name]
    arrays = [uniform(xp, shape) for _ in range(fn.__code__.co_argcount - 1)]
    return wall(repeats, lambda: fn(xp, *arrays))
