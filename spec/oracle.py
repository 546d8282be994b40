"""The Python side of oracle.lua. Each line of input is a call, and is answered by a line of Lua."""

import sys
import traceback
import warnings

import numpy as np
import scipy

TOLERANCE = {"float16": 2e-3, "bfloat16": 1e-2, "float32": 1e-5, "float64": 1e-12}
TOLERANCE.update(complex64=1e-5, complex128=1e-12)

names = {"np": np, "scipy": scipy}
sent_as = {}


def array(dtype, shape, digits):
    """NumPy has no bfloat16, so that becomes the float32 of the same value."""
    data = bytearray.fromhex(digits)
    if dtype == "bfloat16":
        result = (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        result = np.frombuffer(data, dtype)
    result = result.reshape(shape)
    sent_as[id(result)] = dtype
    return result


def lua(value):
    if isinstance(value, np.ndarray):
        return f'array("{value.dtype.name}", {lua(value.shape)}, "{value.tobytes().hex()}")'
    if isinstance(value, np.generic):
        return lua(value.item())
    if isinstance(value, (tuple, list)):
        return "{" + ", ".join(map(lua, value)) + "}"
    if isinstance(value, str):
        return f'unhex "{value.encode().hex()}"'
    if isinstance(value, complex):
        return f"complex({lua(value.real)}, {lua(value.imag)})"
    if isinstance(value, float):
        return value.hex().replace("inf", "1/0").replace("nan", "0/0")
    return "nil" if value is None else repr(value).lower()


def define(source):
    exec(source, names)
    return ()


def evaluate(expression, values):
    result = eval(expression, {**names, **values})
    return result if isinstance(result, tuple) else (result,)


def compare(expected, actual, options):
    is_array = isinstance(actual, np.ndarray)
    dtype = sent_as[id(actual)] if is_array else np.asarray(expected).dtype.name
    expected, actual = np.asarray(expected), np.asarray(actual)
    assert actual.shape == expected.shape, f"the shape is {actual.shape}, not {expected.shape}"
    if options.get("dtype") and is_array:
        assert actual.dtype == expected.dtype, f"the dtype is {dtype}, not {expected.dtype}"
    tolerance = options.get("tolerance", TOLERANCE.get(dtype, 0))
    if tolerance == 0:
        np.testing.assert_array_equal(actual, expected)
    else:
        sizes = np.abs(expected[np.isfinite(expected)].astype(complex))
        scale = sizes.max(initial=0) if options.get("scaled") else 1
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * scale)


def check(expression, values, results, options):
    wanted = evaluate(expression, values)
    assert len(results) == len(wanted), f"there are {len(results)} results, not {len(wanted)}"
    for place, (expected, actual) in enumerate(zip(wanted, results), 1):
        try:
            compare(expected, actual, options or {})
        except AssertionError as error:
            given = "".join(f"\n{name} = {value!r}" for name, value in values.items())
            raise AssertionError(f"result {place} of {expression}: {error}{given}") from None
    return ()


def main():
    warnings.simplefilter("ignore")
    np.set_printoptions(threshold=60)
    replies, sys.stdout = sys.stdout, sys.stderr
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        try:
            reply = "true, " + lua(eval(line))
        except Exception as error:
            reply = "false, " + lua("".join(traceback.format_exception_only(type(error), error)))
        sent_as.clear()
        print("return " + reply, file=replies, flush=True)


main()
