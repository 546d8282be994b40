"""The inputs and the reference of functions_spec.lua."""

import numpy as np
import scipy.special


def edges(dtype):
    """Both signs of the values at which functions change their method, overflow or have a cut."""
    info = np.finfo(dtype)
    large = np.log(info.max)
    usual = [0, 1e-4, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 25, 1e4, large + 0.5, np.inf]
    ends = [info.smallest_subnormal, info.tiny, info.eps, 1 - info.epsneg, info.max**0.75, info.max]
    values = np.array(usual + ends, dtype)
    return np.concatenate([values, -values, np.array([np.nan], dtype)])


def pairs(x, y):
    return tuple(part.ravel() for part in np.meshgrid(x, y))


def samples(dtype, arity):
    rng = np.random.default_rng(arity)
    part = np.finfo(dtype).dtype
    noise = rng.normal(size=(2, 300)) * 10.0 ** rng.integers(-2, 2, size=(2, 300))
    x, y = np.concatenate([pairs(edges(part), edges(part)), noise.astype(part)], axis=1)
    if part == dtype:
        return (x, y)[:arity]
    z = np.stack([x, y], axis=1).view(dtype).ravel()
    return (z,) if arity == 1 else (z, z[rng.permutation(len(z))])


def exactly(function):
    """In extended precision, no product or square of doubles overflows."""
    return lambda *operands: function(*(x.astype(np.clongdouble) for x in operands))


def sign(z):
    size = np.abs(z)
    return np.where(z == 0, 0, z.real / size + 1j * (z.imag / size))


def expm1(z):
    return np.where(np.abs(z) < 1, 2 * np.exp(z / 2) * np.sinh(z / 2), np.exp(z) - 1)


def log1p(z):
    shifted = z.copy()
    shifted.real += 1
    return np.where(np.abs(z) < 0.5, 2 * np.arctanh(z / (2 + z)), np.log(shifted))


# Where NumPy's own formula overflows or cancels, the reference covers only finite numbers.
OF_FINITE_COMPLEX = {
    "div": exactly(np.divide),
    "reciprocal": exactly(lambda z: 1 / z),
    "rsqrt": exactly(lambda z: 1 / np.sqrt(z)),
    "sign": exactly(sign),
    "expm1": exactly(expm1),
    "log1p": exactly(log1p),
}
OTHERS = {"rsqrt": lambda x: 1 / np.sqrt(x), "round": np.rint, "erf": scipy.special.erf}


def differences(name, got, *operands):
    """Lists the elements that are wrong: by over 8 ulp of the modulus, or in a special value."""
    is_complex = operands[0].dtype.kind == "c"
    only_finite = is_complex and name in OF_FINITE_COMPLEX
    function = OTHERS.get(name) or getattr(np, name, None) or getattr(np, "arc" + name[1:], None)
    wide = [x if name == "nextafter" else x.astype(np.result_type(x, "f8")) for x in operands]
    wanted = (OF_FINITE_COMPLEX[name] if only_finite else function)(*wide).astype(got.dtype)
    if got.dtype == bool:
        wrong = got != wanted
    else:
        info = np.finfo(got.dtype)
        size = np.fmax(*(np.abs(np.nan_to_num(x, posinf=0, neginf=0)) for x in parts(wanted)))
        slack = 0 if name == "nextafter" else 8 * (info.eps * size + info.smallest_subnormal)
        if name == "logaddexp":
            slack = slack + info.eps
        wrong = np.zeros(got.shape, bool)
        for ours, theirs in zip(parts(got), parts(wanted)):
            if name == "acos":  # C leaves the sign open for inf + nan i
                ours = np.where(np.isnan(operands[0].imag), np.copysign(ours, theirs), ours)
            same = (ours == theirs) | np.isnan(ours) & np.isnan(theirs)
            wrong |= ~(same | (np.abs(ours - theirs) <= slack))
            zeros = (ours == 0) & (theirs == 0) & np.isfinite(operands).all(axis=0)
            if not only_finite and name != "nextafter":
                wrong |= zeros & (np.signbit(ours) != np.signbit(theirs))
    if only_finite:
        wrong &= np.isfinite(operands).all(axis=0) & (operands[-1] != 0)
    places = np.flatnonzero(wrong)
    lines = [f"{[x[i] for x in operands]}: {got[i]}, not {wanted[i]}" for i in places]
    return "\n".join(lines[:8] + [f"{len(lines)} in all"]) if lines else ""


def parts(z):
    return z.real, z.imag
