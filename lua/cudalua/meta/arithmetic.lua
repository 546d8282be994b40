---@meta

---@class cudalua
local cuda = {}

---@class cudalua.Array
---@operator add(cudalua.Array|cudalua.Complex|number): cudalua.Array
---@operator sub(cudalua.Array|cudalua.Complex|number): cudalua.Array
---@operator mul(cudalua.Array|cudalua.Complex|number): cudalua.Array
---@operator div(cudalua.Array|cudalua.Complex|number): cudalua.Array
---@operator idiv(cudalua.Array|number): cudalua.Array
---@operator mod(cudalua.Array|number): cudalua.Array
---@operator pow(cudalua.Array|cudalua.Complex|number): cudalua.Array
---@operator band(cudalua.Array|number|boolean): cudalua.Array
---@operator bor(cudalua.Array|number|boolean): cudalua.Array
---@operator bxor(cudalua.Array|number|boolean): cudalua.Array
---@operator shl(cudalua.Array|number): cudalua.Array
---@operator shr(cudalua.Array|number): cudalua.Array
---@operator unm: cudalua.Array
---@operator bnot: cudalua.Array
local Array = {}

---A complex number in double precision, which cannot be changed. The elementwise functions that
---take complex numbers are its methods too, as in `z:abs()`.
---@class cudalua.Complex
---@field re number The real part.
---@field im number The imaginary part.
---@operator add(cudalua.Complex|number): cudalua.Complex
---@operator add(cudalua.Array): cudalua.Array
---@operator sub(cudalua.Complex|number): cudalua.Complex
---@operator sub(cudalua.Array): cudalua.Array
---@operator mul(cudalua.Complex|number): cudalua.Complex
---@operator mul(cudalua.Array): cudalua.Array
---@operator div(cudalua.Complex|number): cudalua.Complex
---@operator div(cudalua.Array): cudalua.Array
---@operator pow(cudalua.Complex|number): cudalua.Complex
---@operator pow(cudalua.Array): cudalua.Array
---@operator unm: cudalua.Complex

---An array, or a Lua value that takes the dtype of the other operands where it can.
---@alias cudalua.Operand cudalua.Array|cudalua.Complex|number|boolean

---Where a result goes.
---@class cudalua.OutOptions
---@field out? cudalua.Array The array to write. The result then stays on the device, and the call does not wait.

---Options of a reduction.
---@class cudalua.ReduceOptions: cudalua.OutOptions
---@field keepdims? boolean Keep each reduced axis, with one element.
---@field axes? integer|integer[] The axes to reduce.
---@field axis? integer|integer[] The same as `axes`.
---@field skipnan? boolean Leave out the elements that are NaN.

---Options of `var` and `std`.
---@class cudalua.VarianceOptions: cudalua.ReduceOptions
---@field ddof? integer Divide by the number of elements less this: 0 by default, or 1 for a sample.

---Options of a call that takes or gives indices.
---@class cudalua.IndexOptions: cudalua.OutOptions
---@field base? 0|1 The first index: 1 by default, or 0 as in CUDA C.

---Options of `argmin` and `argmax`.
---@class cudalua.PlaceOptions: cudalua.ReduceOptions
---@field base? 0|1 The first index: 1 by default, or 0 as in CUDA C.

---Adds elementwise, as `a + b` does.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.add(a, b, options) end
Array.add = cuda.add

---Subtracts elementwise, as `a - b` does.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.sub(a, b, options) end
Array.sub = cuda.sub

---Multiplies elementwise, as `a * b` does.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.mul(a, b, options) end
Array.mul = cuda.mul

---Divides elementwise, as `a / b` does: the result is a float.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.div(a, b, options) end
Array.div = cuda.div

---Raises to a power elementwise, as `a ^ b` does: the result is a float.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.pow(a, b, options) end
Array.pow = cuda.pow

---Gives the smaller of each pair of elements; NaN if either is NaN.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.minimum(a, b, options) end
Array.minimum = cuda.minimum

---Gives the greater of each pair of elements; NaN if either is NaN.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): number
function cuda.maximum(a, b, options) end
Array.maximum = cuda.maximum

---Gives the absolute value of each element, which for a complex one is its modulus.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.abs(x, options) end
Array.abs = cuda.abs

---Gives the square root of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.sqrt(x, options) end
Array.sqrt = cuda.sqrt

---Gives 1 over the square root of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.rsqrt(x, options) end
Array.rsqrt = cuda.rsqrt

---Multiplies each element by itself. The dtype stays.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.square(x, options) end
Array.square = cuda.square

---Gives 1 over each element, as a float.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.reciprocal(x, options) end
Array.reciprocal = cuda.reciprocal

---Gives `sqrt(x^2 + y^2)`, with no overflow in the squares.
---@param x cudalua.Operand
---@param y cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number, y: number): number
function cuda.hypot(x, y, options) end
Array.hypot = cuda.hypot

---Gives e to the power of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.exp(x, options) end
Array.exp = cuda.exp

---Gives `exp(x) - 1`, accurately near 0.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.expm1(x, options) end
Array.expm1 = cuda.expm1

---Gives the natural logarithm of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.log(x, options) end
Array.log = cuda.log

---Gives `log(1 + x)`, accurately near 0.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.log1p(x, options) end
Array.log1p = cuda.log1p

---Gives `log(exp(x) + exp(y))`, with no overflow.
---@param x cudalua.Operand
---@param y cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number, y: number): number
function cuda.logaddexp(x, y, options) end
Array.logaddexp = cuda.logaddexp

---Gives the base-2 logarithm of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.log2(x, options) end
Array.log2 = cuda.log2

---Gives the base-10 logarithm of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.log10(x, options) end
Array.log10 = cuda.log10

---Gives the sine of each element. Angles are in radians.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.sin(x, options) end
Array.sin = cuda.sin

---Gives the cosine of each element. Angles are in radians.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.cos(x, options) end
Array.cos = cuda.cos

---Gives the tangent of each element. Angles are in radians.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.tan(x, options) end
Array.tan = cuda.tan

---Gives the arc sine of each element. Angles are in radians.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.asin(x, options) end
Array.asin = cuda.asin

---Gives the arc cosine of each element. Angles are in radians.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.acos(x, options) end
Array.acos = cuda.acos

---Gives the arc tangent of each element. Angles are in radians.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.atan(x, options) end
Array.atan = cuda.atan

---Gives the hyperbolic sine of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.sinh(x, options) end
Array.sinh = cuda.sinh

---Gives the hyperbolic cosine of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.cosh(x, options) end
Array.cosh = cuda.cosh

---Gives the hyperbolic tangent of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.tanh(x, options) end
Array.tanh = cuda.tanh

---Gives the inverse hyperbolic sine of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.asinh(x, options) end
Array.asinh = cuda.asinh

---Gives the inverse hyperbolic cosine of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.acosh(x, options) end
Array.acosh = cuda.acosh

---Gives the inverse hyperbolic tangent of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.atanh(x, options) end
Array.atanh = cuda.atanh

---Gives the error function of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.erf(x, options) end
Array.erf = cuda.erf

---Gives the angle of each point (x, y), in radians from -π to π.
---@param y cudalua.Operand
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(y: number, x: number): number
function cuda.atan2(y, x, options) end
Array.atan2 = cuda.atan2

---Rounds each element down. The dtype stays.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.floor(x, options) end
Array.floor = cuda.floor

---Rounds each element up. The dtype stays.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.ceil(x, options) end
Array.ceil = cuda.ceil

---Rounds each element to the nearest whole number, and halves to the even one. The dtype stays.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.round(x, options) end
Array.round = cuda.round

---Rounds each element towards zero. The dtype stays.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.trunc(x, options) end
Array.trunc = cuda.trunc

---Gives -1, 0 or 1 for each element, and NaN for NaN. For a complex one it is `x / abs(x)`.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): number
function cuda.sign(x, options) end
Array.sign = cuda.sign

---Tells which elements have their sign bit set, as -0.0 has.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): boolean
function cuda.signbit(x, options) end
Array.signbit = cuda.signbit

---Gives the size of `x` with the sign of `y`.
---@param x cudalua.Operand
---@param y cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number, y: number): number
function cuda.copysign(x, y, options) end
Array.copysign = cuda.copysign

---Gives the next value of the dtype after `x`, towards `y`.
---@param x cudalua.Operand
---@param y cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number, y: number): number
function cuda.nextafter(x, y, options) end
Array.nextafter = cuda.nextafter

---Tells which elements are NaN.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): boolean
function cuda.isnan(x, options) end
Array.isnan = cuda.isnan

---Tells which elements are infinite.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): boolean
function cuda.isinf(x, options) end
Array.isinf = cuda.isinf

---Tells which elements are neither infinite nor NaN.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number): boolean
function cuda.isfinite(x, options) end
Array.isfinite = cuda.isfinite

---Limits each element to the range from `low` to `high`. NaN stays NaN.
---@param x cudalua.Operand
---@param low cudalua.Operand
---@param high cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: number, low: number, high: number): number
function cuda.clamp(x, low, high, options) end
Array.clamp = cuda.clamp

---Makes a complex number from its parts, or a complex array where either part is an array.
---@param re number
---@param im number
---@return cudalua.Complex
---@overload fun(re: cudalua.Operand, im: cudalua.Operand, options?: cudalua.OutOptions): cudalua.Array
function cuda.complex(re, im) end
Array.complex = cuda.complex

---Gives the real part of each element, as a new array.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: cudalua.Complex|number): number
function cuda.real(x, options) end
Array.real = cuda.real

---Gives the imaginary part of each element, as a new array.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: cudalua.Complex|number): number
function cuda.imag(x, options) end
Array.imag = cuda.imag

---Gives the complex conjugate of each element.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: cudalua.Complex|number): cudalua.Complex
function cuda.conj(x, options) end
Array.conj = cuda.conj

---Gives the angle of each complex number, in radians from -π to π.
---@param x cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(x: cudalua.Complex|number): number
function cuda.angle(x, options) end
Array.angle = cuda.angle

---Tells, for each element, whether `a` equals `b`.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): boolean
function cuda.eq(a, b, options) end
Array.eq = cuda.eq

---Tells, for each element, whether `a` differs from `b`.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): boolean
function cuda.ne(a, b, options) end
Array.ne = cuda.ne

---Tells, for each element, whether `a` is less than `b`.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): boolean
function cuda.lt(a, b, options) end
Array.lt = cuda.lt

---Tells, for each element, whether `a` is at most `b`.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): boolean
function cuda.le(a, b, options) end
Array.le = cuda.le

---Tells, for each element, whether `a` is greater than `b`.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): boolean
function cuda.gt(a, b, options) end
Array.gt = cuda.gt

---Tells, for each element, whether `a` is at least `b`.
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: number, b: number): boolean
function cuda.ge(a, b, options) end
Array.ge = cuda.ge

---Takes each element from `a` where the condition is true or not zero, and else from `b`.
---@param condition cudalua.Operand
---@param a cudalua.Operand
---@param b cudalua.Operand
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(condition: boolean, a: number, b: number): number
function cuda.where(condition, a, b, options) end
Array.where = cuda.where

---Adds the elements. Integers and booleans widen to 64 bits.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|number
function cuda.sum(a, axis, options) end
Array.sum = cuda.sum

---Multiplies the elements. Integers and booleans widen to 64 bits.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|number
function cuda.prod(a, axis, options) end
Array.prod = cuda.prod

---Gives the mean of the elements.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|number
function cuda.mean(a, axis, options) end
Array.mean = cuda.mean

---Gives the variance: the mean squared distance from the mean.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.VarianceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.VarianceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.VarianceOptions): cudalua.Array|number
function cuda.var(a, axis, options) end
Array.var = cuda.var

---Gives the standard deviation: the square root of `var`.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.VarianceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.VarianceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.VarianceOptions): cudalua.Array|number
function cuda.std(a, axis, options) end
Array.std = cuda.std

---Gives the least element; NaN if there is one.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|number
function cuda.min(a, axis, options) end
Array.min = cuda.min

---Gives the greatest element; NaN if there is one.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|number
function cuda.max(a, axis, options) end
Array.max = cuda.max

---Gives the index of the first least element, or of the first NaN. With no axis, it is an index
---into the array flattened in row-major order.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.PlaceOptions
---@return cudalua.Array|integer
---@overload fun(a: cudalua.Array): integer
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.PlaceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.PlaceOptions): cudalua.Array|integer
function cuda.argmin(a, axis, options) end
Array.argmin = cuda.argmin

---Gives the index of the first greatest element, or of the first NaN. With no axis, it is an index
---into the array flattened in row-major order.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.PlaceOptions
---@return cudalua.Array|integer
---@overload fun(a: cudalua.Array): integer
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.PlaceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.PlaceOptions): cudalua.Array|integer
function cuda.argmax(a, axis, options) end
Array.argmax = cuda.argmax

---Tells whether any element is true or not zero.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|boolean
---@overload fun(a: cudalua.Array): boolean
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|boolean
function cuda.any(a, axis, options) end
Array.any = cuda.any

---Tells whether every element is true or not zero.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|boolean
---@overload fun(a: cudalua.Array): boolean
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|boolean
function cuda.all(a, axis, options) end
Array.all = cuda.all

---Gives the Euclidean norm: the square root of the sum of squares.
---@param a cudalua.Array
---@param axis? integer|integer[] From 1, or from -1 for the last. With none, the result is a Lua value.
---@param options? cudalua.ReduceOptions
---@return cudalua.Array|number
---@overload fun(a: cudalua.Array): number
---@overload fun(a: cudalua.Array, axis: integer|integer[], options?: cudalua.ReduceOptions): cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.ReduceOptions): cudalua.Array|number
function cuda.norm(a, axis, options) end
Array.norm = cuda.norm

---Gives the running sums along an axis, or over the flattened array. Integers and booleans widen to
---64 bits.
---@param a cudalua.Array
---@param axis? integer From 1, or from -1 for the last.
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.OutOptions): cudalua.Array
function cuda.cumsum(a, axis, options) end
Array.cumsum = cuda.cumsum

---Gives the running products, as `cumsum` gives sums. Floats are multiplied in `float64`, in groups,
---so a group whose product leaves that range gives an infinity or NaN.
---@param a cudalua.Array
---@param axis? integer From 1, or from -1 for the last.
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.OutOptions): cudalua.Array
function cuda.cumprod(a, axis, options) end
Array.cumprod = cuda.cumprod

---Tells whether `abs(a - b) <= atol + rtol * abs(b)` holds for every element. NaN is close to
---nothing.
---@param a cudalua.Array|number
---@param b cudalua.Array|number
---@param rtol? number 1e-5 by default.
---@param atol? number 1e-8 by default.
---@param options? cudalua.OutOptions
---@return boolean
function cuda.allclose(a, b, rtol, atol, options) end
Array.allclose = cuda.allclose

---Gives the dot product of two vectors, as a Lua number. Neither is conjugated.
---@param a cudalua.Array
---@param b cudalua.Array
---@return number
---@overload fun(a: cudalua.Array, b: cudalua.Array, options: cudalua.OutOptions): cudalua.Array
function cuda.dot(a, b) end
Array.dot = cuda.dot

---Multiplies matrices. Axes before the last two are batches, and broadcast; a vector counts as a
---row on the left and as a column on the right.
---@param a cudalua.Array
---@param b cudalua.Array
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.matmul(a, b, options) end
Array.matmul = cuda.matmul

---Gives the values of Lua's `for x = first, last, step`. Integers give `int32` where that holds
---them, and floats give `float32`.
---@param first number
---@param last number
---@param step? number 1 by default.
---@param dtype? string
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(first: number, last: number, dtype: string, options?: cudalua.OutOptions): cudalua.Array
---@overload fun(first: number, last: number, options: cudalua.OutOptions): cudalua.Array
function cuda.range(first, last, step, dtype, options) end

---Gives `n` evenly spaced numbers from `first` to `last`, both included.
---@param first number
---@param last number
---@param n integer
---@param dtype? string `float32` by default.
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.linspace(first, last, n, dtype, options) end

---Gives the identity matrix.
---@param n integer Its rows, and its columns.
---@param dtype? string `float32` by default.
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.eye(n, dtype, options) end

---Random arrays. A seed gives the same uniform values and integers on every device.
cuda.random = {}

---Restarts the random numbers from a seed. Without one, each run of a program gets different ones.
---@param n integer
function cuda.random.seed(n) end

---Gives random floats that are at least 0 and less than 1.
---@param shape integer|integer[]
---@param dtype? string `float32` by default.
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(shape: integer|integer[], options: cudalua.OutOptions): cudalua.Array
function cuda.random.uniform(shape, dtype, options) end

---Gives normally distributed floats, with mean 0 and variance 1. With no arguments it gives one
---number from the sequence of `math.random`, in a kernel too.
---@param shape integer|integer[]
---@param dtype? string `float32` by default.
---@param options? cudalua.OutOptions
---@return cudalua.Array
---@overload fun(shape: integer|integer[], options: cudalua.OutOptions): cudalua.Array
---@overload fun(): number
function cuda.random.normal(shape, dtype, options) end

---Gives random integers from `low` to `high`, both included.
---@param low integer
---@param high integer
---@param shape integer|integer[]
---@param dtype? string By default `int32`, or `int64` where the range needs it.
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.random.integers(low, high, shape, dtype, options) end

---Gives the integers from 1 to `n` as `int64`, or a copy of an array's rows, in a random order.
---@param n integer|cudalua.Array
---@param options? cudalua.IndexOptions
---@return cudalua.Array
function cuda.random.permutation(n, options) end
