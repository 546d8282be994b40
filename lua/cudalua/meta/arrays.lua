---@meta

---@class cudalua
local cuda = {}

---An element type: a name such as `"float32"`, `"int"` or `"uchar4"`, or a struct.
---@alias cudalua.Dtype string|cudalua.Struct

---The extent of one axis, or a list of up to 8.
---@alias cudalua.Shape integer|integer[]

---The dtype, the device and the memory of a new array.
---@class cudalua.ArrayOptions
---@field dtype? cudalua.Dtype The element type.
---@field device? integer|cudalua.Device The device that it belongs to.
---@field memory? "device"|"pinned"|"managed" The device's memory, page-locked host memory, or unified memory.
---@field pitched? boolean Pad each row to a multiple of 512 bytes.

---One field of a struct.
---@class cudalua.Field
---@field name string The field's name.
---@field dtype cudalua.Dtype The type of its values.
---@field offset integer Its distance from the start of the struct, in bytes.
---@field shape integer[] The extents of an array field; otherwise empty.

---A dtype with named fields, from `cuda.struct` or a module's `type`.
---@class cudalua.Struct
---@field name string Its name in the source, or "struct".
---@field size integer Its bytes, padding included.
---@field alignment integer Its address is a multiple of this.
---@field fields cudalua.Field[] Its fields, in order.

---Elements of one dtype, in row-major order, or a view of another array's. `#a` is the length of
---the first axis, and `a[i]` is an element or a view of a row.
---@class cudalua.Array
---@field shape integer[] The extent of each axis.
---@field ndim integer The number of axes.
---@field size integer The number of elements.
---@field dtype cudalua.Dtype The dtype's canonical name, or the struct.
---@field nbytes integer The bytes of the elements, without any gaps between them.
---@field strides integer[] The bytes from one element to the next along each axis.
---@field pitch integer The bytes from one row to the next, as a kernel receives the array.
---@field device integer The id of its device.
---@field address integer The device address of its first element.
---@field [integer] any
local Array = {}

---Copies a nested table, or another array, into a new array. The dtype is by default `float32`,
---`bool` for booleans, or that of the array.
---@param values table|cudalua.Array
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.array(values, options) end

---Makes an array with uninitialised elements.
---@param shape cudalua.Shape
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.empty(shape, options) end

---Makes an array of zeros.
---@param shape cudalua.Shape
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.zeros(shape, options) end

---Makes an array of ones.
---@param shape cudalua.Shape
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.ones(shape, options) end

---Makes an array with one value in every element.
---@param shape cudalua.Shape
---@param value number|boolean|table A table is for a vector or a struct.
---@param options? cudalua.Dtype|cudalua.ArrayOptions
---@return cudalua.Array
function cuda.full(shape, value, options) end

---Copies a string's bytes into a new array.
---@param bytes string The elements, little-endian and in row-major order.
---@param dtype cudalua.Dtype|cudalua.ArrayOptions
---@param shape? cudalua.Shape By default, one axis.
---@return cudalua.Array
function cuda.frombytes(bytes, dtype, shape) end

---Makes a struct dtype, laid out as C would.
---@param fields table[] For each field, `{name, dtype}` or `{name, dtype, shape}`.
---@return cudalua.Struct
function cuda.struct(fields) end

---Gives the elements as nested tables, or the one value of an array with no axes.
---@return any
function Array:totable() end

---Gives the elements' bytes, in row-major order.
---@return string
function Array:tobytes() end

---Gives a view of part of the array. Negative numbers count from the end.
---@param ... integer|integer[] For each axis: `{first, last [, step]}`, `{}` for all, or one index, which drops the axis.
---@return cudalua.Array
function Array:slice(...) end

---Gives the same elements another shape: a view where the strides allow it, else a copy.
---@param shape cudalua.Shape One extent may be -1, and is then computed from the others.
---@return cudalua.Array
function Array:reshape(shape) end

---Gives a view with the axes reversed, or in the given order.
---@param axes? integer[] For each axis of the view, which axis of the array it is.
---@return cudalua.Array
function Array:transpose(axes) end

---Gives a view of the same bytes as another dtype. If the sizes differ, the last axis is resized.
---@param dtype cudalua.Dtype
---@return cudalua.Array
function Array:reinterpret(dtype) end

---Gives a view of one field of every struct, or of one lane of every vector.
---@param name string
---@return cudalua.Array
function Array:field(name) end

---Copies the array. Options that are left out are taken from the original.
---@param options? cudalua.ArrayOptions
---@return cudalua.Array
function Array:copy(options) end

---Overwrites the elements in place. An array or a table is broadcast to the shape.
---@param values cudalua.Array|table|string|number|boolean A string holds the elements' bytes.
---@param options? { where: cudalua.Array|table } Write only where this mask, broadcast too, is true.
---@return cudalua.Array self
function Array:assign(values, options) end

---Converts to another dtype, in a new array. Floats truncate and saturate, and NaN gives 0.
---@param dtype cudalua.Dtype
---@return cudalua.Array
function Array:astype(dtype) end

---Starts moving managed memory to where it will be used.
---@param place? integer|cudalua.Device|"host" By default, the current device.
function Array:prefetch(place) end

---Frees the memory now, so its views become unusable too. On a view, it frees only that view.
function Array:free() end
