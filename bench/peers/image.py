"""CuPy's side of the filters for pictures."""

import cupy
from cupyx.scipy import ndimage
from timing import wall


def filtered(name, size, dtype, shape):
    a = (cupy.random.random([int(side) for side in shape.split()], "float32") * 255).astype(dtype)
    given = cupy.random.random((size, size), "float32") if name == "convolve" else size
    if a.ndim == 3:  # the channels are left alone
        given = (size, size, 0)
    return wall(3, lambda: getattr(ndimage, name)(a, given))


def doubled(side):
    a = cupy.random.random((side, side), "float32")
    return wall(3, lambda: ndimage.zoom(a, 2, order=1, mode="reflect", grid_mode=True))


def labelled(name, side):
    y, x = cupy.ogrid[:side, :side]
    if name == "spiral":
        ring = cupy.minimum(cupy.minimum(y, x), side - 1 - cupy.maximum(y, x))
        a = (ring % 2 == 0) ^ ((y == x + 1) & (x == ring))
    elif name == "checkerboard":
        a = (y + x) % 2 == 0
    elif name == "discs":
        a = (y % 64 - 32) ** 2 + (x % 64 - 32) ** 2 < 600
    else:
        a = cupy.random.random((side, side), "float32") < 0.5
    return wall(1, lambda: ndimage.label(a))
