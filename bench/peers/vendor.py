"""Rivals for transforms and linear algebra."""

import importlib

from timing import wall


def library(name):
    """The module, a function that makes normal float32 numbers, and a wait for the device."""
    xp = importlib.import_module(name)
    if name == "torch":
        return xp, lambda *s: xp.randn(s, device="cuda"), lambda _: xp.cuda.synchronize()
    return xp, lambda *s: xp.random.standard_normal(s, dtype="float32"), None


def transform(name, function, repeats, *shape):
    xp, normal, wait = library(name)
    a, fn = normal(*shape) + 1j * normal(*shape), getattr(xp.fft, function)
    return wall(repeats, lambda: fn(a), wait)


def linalg(name, function, repeats, *shape):
    xp, normal, wait = library(name)
    a, n, fn = normal(*shape), shape[-1], getattr(xp.linalg, function)
    eye = xp.diag(normal(n) * 0 + 1)
    if function in ("cholesky", "eigh"):
        a = a + a.T
    if function in ("cholesky", "inv"):
        a = a + 8 * n**0.5 * eye
    arguments = (a, normal(n)) if function == "solve" else (a,)
    return wall(repeats, lambda: fn(*arguments), wait)
