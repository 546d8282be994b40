---@meta

---@class cudalua
local cuda = {}

---@class cudalua.Array
local Array = {}

---One axis or a list of them, from 1, or from -1 for the last.
---@alias cudalua.Axes integer|integer[]

---Options of a call that works along an axis.
---@class cudalua.AxisOptions: cudalua.OutOptions
---@field axis? cudalua.Axes The same as the argument `axis`.

---Makes zeros with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.zeros_like(a, options) end
Array.zeros_like = cuda.zeros_like

---Makes ones with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.ones_like(a, options) end
Array.ones_like = cuda.ones_like

---Makes uninitialised elements with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.empty_like(a, options) end
Array.empty_like = cuda.empty_like

---Makes one value in every element, with an array's shape, and by default its dtype and device.
---@param a cudalua.Array
---@param value number|boolean|table
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.full_like(a, value, options) end
Array.full_like = cuda.full_like

---Options of `meshgrid`.
---@class cudalua.GridOptions
---@field indexing? "xy"|"ij" With "xy", the default, the first vector runs along the second axis and the second along the first.
---@field out? cudalua.Array[] An array to write for each vector.

---Gives a grid of coordinates for each vector.
---@param x cudalua.Array
---@param ... cudalua.Array|cudalua.GridOptions More vectors, and then any options.
---@return cudalua.Array ...
function cuda.meshgrid(x, ...) end
Array.meshgrid = cuda.meshgrid

---Options of a call that chooses a diagonal.
---@class cudalua.DiagonalOptions: cudalua.OutOptions
---@field k? integer The same as the argument `k`.

---Gives matrices with zeros above a diagonal. Axes before the last two are batches.
---@param a cudalua.Array
---@param k? integer The diagonal: 0, the default, is the main one, and 1 is just above it.
---@param options? cudalua.DiagonalOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiagonalOptions): cudalua.Array
function cuda.tril(a, k, options) end
Array.tril = cuda.tril

---Gives matrices with zeros below a diagonal. Axes before the last two are batches.
---@param a cudalua.Array
---@param k? integer The diagonal: 0, the default, is the main one, and 1 is just above it.
---@param options? cudalua.DiagonalOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiagonalOptions): cudalua.Array
function cuda.triu(a, k, options) end
Array.triu = cuda.triu

---Gives the matrix that has a vector on a diagonal, or a copy of a matrix's diagonal.
---@param a cudalua.Array
---@param k? integer The diagonal: 0, the default, is the main one, and 1 is just above it.
---@param options? cudalua.DiagonalOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, options: cudalua.DiagonalOptions): cudalua.Array
function cuda.diag(a, k, options) end
Array.diag = cuda.diag

---Repeats an array to a shape, by the rules of broadcasting. The result is a new array, not a view,
---and takes no memory inside a fused expression.
---@param a cudalua.Array
---@param shape cudalua.Shape
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.broadcast_to(a, shape, options) end
Array.broadcast_to = cuda.broadcast_to

---Joins arrays of one shape along a new axis, in their common dtype.
---@param list cudalua.Array[]
---@param axis? integer The first, by default.
---@param options? cudalua.AxisOptions
---@return cudalua.Array
---@overload fun(list: cudalua.Array[], options: cudalua.AxisOptions): cudalua.Array
function cuda.stack(list, axis, options) end

---Gives a list of the views at each index of an axis, which they lack.
---@param a cudalua.Array
---@param axis? integer|cudalua.AxisOptions The first, by default.
---@return cudalua.Array[]
function cuda.unstack(a, axis) end
Array.unstack = cuda.unstack

---Gives a view without axes of length 1.
---@param a cudalua.Array
---@param axis? cudalua.Axes By default, every axis of length 1.
---@return cudalua.Array
function cuda.squeeze(a, axis) end
Array.squeeze = cuda.squeeze

---Gives a view with new axes of length 1.
---@param a cudalua.Array
---@param axis? cudalua.Axes Their places in the view. The first, by default.
---@return cudalua.Array
function cuda.expand_dims(a, axis) end
Array.expand_dims = cuda.expand_dims

---Gives a view with some axes in new places. The others keep their order.
---@param a cudalua.Array
---@param source cudalua.Axes
---@param destination cudalua.Axes
---@return cudalua.Array
function cuda.moveaxis(a, source, destination) end
Array.moveaxis = cuda.moveaxis

---Gives a view with the elements in reverse order.
---@param a cudalua.Array
---@param axis? cudalua.Axes By default, every axis.
---@return cudalua.Array
function cuda.flip(a, axis) end
Array.flip = cuda.flip

---Shifts the elements towards the end. Those that leave come in again at the start.
---@param a cudalua.Array
---@param shift integer|integer[] One for all the axes, or one for each. It may be negative.
---@param axis? cudalua.Axes Without it, the array is shifted as if it were flat.
---@param options? cudalua.AxisOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, shift: integer|integer[], options: cudalua.AxisOptions): cudalua.Array
function cuda.roll(a, shift, axis, options) end
Array.roll = cuda.roll

---Repeats each element. `repeat` is a keyword of Lua.
---@param a cudalua.Array
---@param count integer|integer[]|cudalua.Array One for all the elements, or one for each.
---@param axis? integer Without it, the result is flat.
---@param options? cudalua.AxisOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, count: integer|integer[]|cudalua.Array, options: cudalua.AxisOptions): cudalua.Array
function cuda.repeat_(a, count, axis, options) end
Array.repeat_ = cuda.repeat_

---Repeats the whole array.
---@param a cudalua.Array
---@param counts integer|integer[] How often, along each of the last axes. A longer list adds axes in front.
---@param options? cudalua.OutOptions
---@return cudalua.Array
function cuda.tile(a, counts, options) end
Array.tile = cuda.tile

---Options of `pad`.
---@class cudalua.PadOptions: cudalua.OutOptions
---@field mode? "constant"|"edge"|"reflect"|"symmetric"|"wrap" The same as the argument `mode`.
---@field constant_values? number|boolean|table The one value of the mode "constant"; zero by default.

---Adds elements before and after each axis.
---@param a cudalua.Array
---@param width integer|integer[]|integer[][] One number, `{before, after}`, or such a pair for each axis.
---@param mode? "constant"|"edge"|"reflect"|"symmetric"|"wrap" "reflect" mirrors about the last element, and "symmetric" repeats it too.
---@param options? cudalua.PadOptions
---@return cudalua.Array
---@overload fun(a: cudalua.Array, width: integer|integer[]|integer[][], options: cudalua.PadOptions): cudalua.Array
function cuda.pad(a, width, mode, options) end
Array.pad = cuda.pad
