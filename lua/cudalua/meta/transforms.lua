---@meta

---@class cudalua
local cuda = {}

---Discrete Fourier transforms, as NumPy defines them. On a GPU they need cuFFT.
cuda.fft = {}

---How to transform along one axis.
---@class cudalua.FftOptions
---@field axis? integer The last by default.
---@field n? integer The number of points. The input is cut, or padded with zeros, to fit.
---@field norm? "backward"|"ortho"|"forward" Which direction is divided by the number of points: the inverse (the default), each by its root, or the forward one.
---@field out? cudalua.Array

---How to transform along several axes.
---@class cudalua.FftnOptions
---@field axes? integer[] All by default; with `s`, as many of the last as it has lengths.
---@field s? integer[] The number of points along each of those axes.
---@field norm? "backward"|"ortho"|"forward" As for `fft`.
---@field out? cudalua.Array

---Gives the Fourier transform along one axis.
---@param a cudalua.Array
---@param options? cudalua.FftOptions
---@return cudalua.Array
function cuda.fft.fft(a, options) end

---Gives the inverse of `fft`.
---@param a cudalua.Array
---@param options? cudalua.FftOptions
---@return cudalua.Array
function cuda.fft.ifft(a, options) end

---Gives the transform of real numbers: the `n // 2 + 1` terms whose frequencies are not negative.
---@param a cudalua.Array
---@param options? cudalua.FftOptions
---@return cudalua.Array
function cuda.fft.rfft(a, options) end

---Gives the inverse of `rfft`. For `m` terms it makes `2 * (m - 1)` points, so give an odd `n`.
---@param a cudalua.Array
---@param options? cudalua.FftOptions
---@return cudalua.Array
function cuda.fft.irfft(a, options) end

---Gives the Fourier transform along several axes.
---@param a cudalua.Array
---@param options? cudalua.FftnOptions
---@return cudalua.Array
function cuda.fft.fftn(a, options) end

---Gives the inverse of `fftn`.
---@param a cudalua.Array
---@param options? cudalua.FftnOptions
---@return cudalua.Array
function cuda.fft.ifftn(a, options) end

---Gives the transform of real numbers along several axes, of which the last is halved.
---@param a cudalua.Array
---@param options? cudalua.FftnOptions
---@return cudalua.Array
function cuda.fft.rfftn(a, options) end

---Gives the inverse of `rfftn`. Give `s` if the last of the axes had an odd length.
---@param a cudalua.Array
---@param options? cudalua.FftnOptions
---@return cudalua.Array
function cuda.fft.irfftn(a, options) end

---How to list frequencies.
---@class cudalua.FrequencyOptions
---@field d? number The distance between samples, 1 by default. It may also be the second argument.
---@field dtype? string `float32` by default.
---@field out? cudalua.Array

---Gives the frequency of each term of `fft`, in cycles for each unit of `d`.
---@param n integer The number of points.
---@param options? number|cudalua.FrequencyOptions
---@return cudalua.Array
function cuda.fft.fftfreq(n, options) end

---Gives the frequency of each term of `rfft`.
---@param n integer The number of points.
---@param options? number|cudalua.FrequencyOptions
---@return cudalua.Array
function cuda.fft.rfftfreq(n, options) end

---Moves the term of frequency zero to the middle.
---@param a cudalua.Array
---@param options? { axes: integer|integer[]|nil, out: cudalua.Array? } All axes by default.
---@return cudalua.Array
function cuda.fft.fftshift(a, options) end

---Undoes `fftshift`.
---@param a cudalua.Array
---@param options? { axes: integer|integer[]|nil, out: cudalua.Array? } All axes by default.
---@return cudalua.Array
function cuda.fft.ifftshift(a, options) end
