"""The rivals in bench/groups/lua_kernels.lua. The kernels keep float32 throughout."""

import math
import subprocess
import sys
import time

import numpy

numpy.row_stack = numpy.vstack  # Numba still imports the name that NumPy has dropped

from numba import cuda, float32  # noqa: E402

TILE = 16


def wall(repeats, fn):
    import timing  # here, so that a process which times its first call never loads CuPy

    return timing.wall(repeats, fn)


def uniform(*shape):
    import cupy

    return cuda.as_cuda_array(cupy.random.random(shape, "float32"))


def contestant(repeats, kernel, grid, block, *arguments):
    launch = cuda.jit(kernel)[grid, block]
    return wall(repeats, lambda: launch(*arguments))


def square(n):
    return (n // TILE, n // TILE), (TILE, TILE)


def mandelbrot(repeats, n, left, top, step, limit):
    def kernel(counts, left, top, step, limit):
        col, row = cuda.grid(2)
        if row < counts.shape[0] and col < counts.shape[1]:
            cx, cy = left + (col + 1) * step, top - 2 * (row + 1) * step
            x, y, count = 0.0, 0.0, 0
            while count < limit and x * x + y * y <= 4:
                x, y = x * x - y * y + cx, 2 * x * y + cy
                count += 1
            counts[row, col] = count

    counts = cuda.device_array((n, n), "int32")
    return contestant(repeats, kernel, *square(n), counts, left, top, step, limit)


def heat(repeats, n):
    def kernel(new, old, rate):
        col, row = cuda.grid(2)
        if 0 < row < old.shape[0] - 1 and 0 < col < old.shape[1] - 1:
            centre = old[row, col]
            around = old[row - 1, col] + old[row + 1, col] + old[row, col - 1] + old[row, col + 1]
            new[row, col] = centre + rate * (around - float32(4) * centre)

    return contestant(repeats, kernel, *square(n), uniform(n, n), uniform(n, n), numpy.float32(0.2))


def matmul(repeats, n):
    def kernel(c, a, b):
        a_tile = cuda.shared.array((TILE, TILE), float32)
        b_tile = cuda.shared.array((TILE, TILE), float32)
        col, row = cuda.grid(2)
        y, x = cuda.threadIdx.y, cuda.threadIdx.x
        rows, inner, columns = a.shape[0], b.shape[0], b.shape[1]
        total = float32(0)
        for start in range(0, inner, TILE):
            a_tile[y, x] = a[row, start + x] if row < rows and start + x < inner else float32(0)
            b_tile[y, x] = b[start + y, col] if start + y < inner and col < columns else float32(0)
            cuda.syncthreads()
            for k in range(TILE):
                total += a_tile[y, k] * b_tile[k, x]
            cuda.syncthreads()
        if row < rows and col < columns:
            c[row, col] = total

    return contestant(repeats, kernel, *square(n), uniform(n, n), uniform(n, n), uniform(n, n))


def warp_sum(repeats, n, blocks):
    def kernel(total, x):
        part = float32(0)
        for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
            part += x[i]
        for step in range(5):
            part += cuda.shfl_xor_sync(0xFFFFFFFF, part, 16 >> step)
        if cuda.threadIdx.x % 32 == 0:
            cuda.atomic.add(total, 0, part)

    return contestant(repeats, kernel, blocks, 256, uniform(1), uniform(n))


def nbody(repeats, n):
    def kernel(pulls, bodies):
        i = cuda.grid(1)
        if i < pulls.shape[0]:
            x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
            px, py, pz = float32(0), float32(0), float32(0)
            for j in range(bodies.shape[0]):
                dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
                inverse = float32(1) / math.sqrt(dx * dx + dy * dy + dz * dz + float32(0.01))
                strength = bodies[j, 3] * inverse * inverse * inverse
                px, py, pz = px + dx * strength, py + dy * strength, pz + dz * strength
            pulls[i, 0], pulls[i, 1], pulls[i, 2] = px, py, pz

    return contestant(repeats, kernel, n // 256, 256, uniform(n, 3), uniform(n, 4))


def pi(repeats, n, darts):
    from numba.cuda.random import xoroshiro128p_dtype, xoroshiro128p_uniform_float64

    def kernel(hits, darts, states):
        i = cuda.grid(1)
        if i < hits.size:
            inside = 0
            for _ in range(darts):
                x = xoroshiro128p_uniform_float64(states, i)
                y = xoroshiro128p_uniform_float64(states, i)
                inside += x * x + y * y <= 1
            hits[i] = inside

    seeds = numpy.frombuffer(numpy.random.bytes(16 * n), xoroshiro128p_dtype).copy()
    hits = cuda.device_array(n, "int32")
    return contestant(repeats, kernel, n // 256, 256, hits, darts, cuda.to_device(seeds))


def time_first_call():
    def saxpy(a, x, y):
        i = cuda.grid(1)
        if i < y.size:
            y[i] = a * x[i] + y[i]

    x, y = (cuda.to_device(numpy.ones(1 << 16, "float32")) for _ in "xy")
    start = time.perf_counter()
    cuda.jit(saxpy)[256, 256](2.0, x, y)
    cuda.synchronize()
    return time.perf_counter() - start


def first_call(in_new_process):
    if in_new_process:
        return lambda: float(subprocess.check_output([sys.executable, __file__]))
    return time_first_call


def fused(repeats, n):
    import cupy

    @cupy.fuse
    def formula(a, b, c):
        return 2 * a + b * c - 1

    a, b, c = (cupy.random.random(n, "float32") for _ in "abc")
    return wall(repeats, lambda: formula(a, b, c))


def softmax(repeats, rows, columns):
    import torch

    x = torch.rand(rows, columns, device="cuda")
    return wall(repeats, lambda: torch.softmax(x, 1))


def squared_distance(repeats, n):
    import cupy

    a, b = (cupy.random.random(n, "float32") for _ in "ab")
    return wall(repeats, lambda: float(((a - b) ** 2).sum()))


def fused_squared_distance(repeats, n, row_length):
    """One pass over a and b. CuPy gives each result of a two-input ReductionKernel a single block,
    so the kernel sums rows, and a second, small sum adds those up."""
    import cupy

    row_sums = cupy.ReductionKernel(
        "float32 x, float32 y", "float32 z", "(x - y) * (x - y)", "a + b", "z = a", "0", "row_sums"
    )
    a, b = (cupy.random.random((n // row_length, row_length), "float32") for _ in "ab")

    def distance():
        return float(row_sums(a, b, axis=1).sum())

    assert abs(distance() / (n / 6) - 1) < 0.01, "the mean of (a - b)^2 should be 1/6"
    return wall(repeats, distance)


if __name__ == "__main__":
    print(time_first_call())
