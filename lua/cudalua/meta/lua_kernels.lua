---@meta

---@class cudalua
---@field threadIdx cudalua.Dimensions Inside a kernel: the thread's index in its block, from 0.
---@field blockIdx cudalua.Dimensions Inside a kernel: the block's index in the grid, from 0.
---@field blockDim cudalua.Dimensions Inside a kernel: how many threads a block has.
---@field gridDim cudalua.Dimensions Inside a kernel: how many blocks the grid has.
---@field float1 cudalua.VectorMaker Makes a vector of 1 `float32`.
---@field float2 cudalua.VectorMaker Makes a vector of 2 `float32`.
---@field float3 cudalua.VectorMaker Makes a vector of 3 `float32`.
---@field float4 cudalua.VectorMaker Makes a vector of 4 `float32`.
---@field double1 cudalua.VectorMaker Makes a vector of 1 `float64`.
---@field double2 cudalua.VectorMaker Makes a vector of 2 `float64`.
---@field double3 cudalua.VectorMaker Makes a vector of 3 `float64`.
---@field double4 cudalua.VectorMaker Makes a vector of 4 `float64`.
---@field char1 cudalua.VectorMaker Makes a vector of 1 `int8`.
---@field char2 cudalua.VectorMaker Makes a vector of 2 `int8`.
---@field char3 cudalua.VectorMaker Makes a vector of 3 `int8`.
---@field char4 cudalua.VectorMaker Makes a vector of 4 `int8`.
---@field uchar1 cudalua.VectorMaker Makes a vector of 1 `uint8`.
---@field uchar2 cudalua.VectorMaker Makes a vector of 2 `uint8`.
---@field uchar3 cudalua.VectorMaker Makes a vector of 3 `uint8`.
---@field uchar4 cudalua.VectorMaker Makes a vector of 4 `uint8`.
---@field short1 cudalua.VectorMaker Makes a vector of 1 `int16`.
---@field short2 cudalua.VectorMaker Makes a vector of 2 `int16`.
---@field short3 cudalua.VectorMaker Makes a vector of 3 `int16`.
---@field short4 cudalua.VectorMaker Makes a vector of 4 `int16`.
---@field ushort1 cudalua.VectorMaker Makes a vector of 1 `uint16`.
---@field ushort2 cudalua.VectorMaker Makes a vector of 2 `uint16`.
---@field ushort3 cudalua.VectorMaker Makes a vector of 3 `uint16`.
---@field ushort4 cudalua.VectorMaker Makes a vector of 4 `uint16`.
---@field int1 cudalua.VectorMaker Makes a vector of 1 `int32`.
---@field int2 cudalua.VectorMaker Makes a vector of 2 `int32`.
---@field int3 cudalua.VectorMaker Makes a vector of 3 `int32`.
---@field int4 cudalua.VectorMaker Makes a vector of 4 `int32`.
---@field uint1 cudalua.VectorMaker Makes a vector of 1 `uint32`.
---@field uint2 cudalua.VectorMaker Makes a vector of 2 `uint32`.
---@field uint3 cudalua.VectorMaker Makes a vector of 3 `uint32`.
---@field uint4 cudalua.VectorMaker Makes a vector of 4 `uint32`.
---@field longlong1 cudalua.VectorMaker Makes a vector of 1 `int64`.
---@field longlong2 cudalua.VectorMaker Makes a vector of 2 `int64`.
---@field longlong3 cudalua.VectorMaker Makes a vector of 3 `int64`.
---@field longlong4 cudalua.VectorMaker Makes a vector of 4 `int64`.
---@field ulonglong1 cudalua.VectorMaker Makes a vector of 1 `uint64`.
---@field ulonglong2 cudalua.VectorMaker Makes a vector of 2 `uint64`.
---@field ulonglong3 cudalua.VectorMaker Makes a vector of 3 `uint64`.
---@field ulonglong4 cudalua.VectorMaker Makes a vector of 4 `uint64`.
---@field half2 cudalua.VectorMaker Makes a vector of 2 `float16`.
---@field bfloat162 cudalua.VectorMaker Makes a vector of 2 `bfloat16`.
local cuda = {}

---Takes a number for each component, one for all of them, or a list or vector of that length. Each is
---converted as by a cast. It works in kernels and outside.
---@alias cudalua.VectorMaker fun(...: number|number[]): cudalua.Vector

---One of CUDA's vectors, as a list of its components. Operators and elementwise functions work on each
---component, and `cuda.dot`, `cuda.norm` and `cuda.linalg.cross` on the whole.
---@class cudalua.Vector
---@field x number The first component.
---@field y number The second.
---@field z number The third.
---@field w number The fourth.
---@field dtype string Such as "float3".

---Three numbers, one for each of CUDA's axes.
---@class cudalua.Dimensions
---@field x integer Along the columns.
---@field y integer Along the rows.
---@field z integer Along the planes.

---@class cudalua.Kernel
local Kernel = {}

---Gives the CUDA C++ that a kernel written in Lua becomes for these arguments, and runs nothing.
---@param ... any
---@return string
function Kernel:source(...) end

---Applies a Lua function to each element, in one kernel and with no temporary array. The operands
---are broadcast against each other.
---@param fn fun(...: any): ... Takes one value of each operand, and gives one or several.
---@param ... cudalua.Array|number|boolean|{ out: (cudalua.Array|cudalua.Array[])?, precision: string? } The operands, and then perhaps options. `out` has an array for each result.
---@return cudalua.Array ... One for each result.
function cuda.map(fn, ...) end

---Reduces what a Lua function gives for each element, with no temporary array.
---@param fn fun(...: any): number|boolean Takes one value of each operand.
---@param op "sum"|"prod"|"min"|"max"|fun(a: any, b: any): any A name, or an associative function.
---@param ... cudalua.Array|number|boolean|{ out: cudalua.Array?, axis: integer?, axes: integer[]?, keepdims: boolean?, precision: string? } The operands, and then perhaps options, as for `cuda.sum`.
---@return any result A Lua value, or an array if axes or `out` are given.
function cuda.mapreduce(fn, op, ...) end

---Gives the running results of an operator: `a[1]`, `op(a[1], a[2])` and so on.
---@param op fun(earlier: any, later: any): any It must be associative, but need not be commutative.
---@param a cudalua.Array
---@param axis? integer By default, the array counts as one list.
---@param options? { out: cudalua.Array? }
---@return cudalua.Array
function cuda.scan(op, a, axis, options) end

---Inside a kernel: the thread's index from 1, outermost axis first. Taking two or three results, as in
---`local row, col = cuda.index()`, gives the launch that many axes.
---@return integer first
---@return integer second
---@return integer third
function cuda.index() end

---Inside a kernel: an uninitialised array that the threads of a block share.
---@param shape integer|integer[] Literals, arguments or captured numbers.
---@param dtype? string|cudalua.Struct By default, "float32".
---@return cudalua.Array
function cuda.shared(shape, dtype) end

---Inside a kernel: a zeroed array that belongs to one thread.
---@param shape integer|integer[] Literals, arguments or captured numbers.
---@param dtype? string|cudalua.Struct By default, "float32".
---@return cudalua.Array
function cuda.local_array(shape, dtype) end

---Inside a kernel: waits until every thread of the block has come this far.
function cuda.syncthreads() end

---Inside a kernel: atomic read-modify-write operations on one element. They work on
---arrays of 32-bit and 64-bit numbers.
cuda.atomic = {}

---Adds to an element.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.add(a, ...) end

---Subtracts from an element.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.sub(a, ...) end

---Lowers an element to the value, if that is less.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.min(a, ...) end

---Raises an element to the value, if that is greater.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.max(a, ...) end

---Applies `&` to an integer element.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.band(a, ...) end

---Applies `|` to an integer element.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.bor(a, ...) end

---Applies `~` to an integer element.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.bxor(a, ...) end

---Sets an element.
---@param a cudalua.Array
---@param ... number An index for each axis, then the value.
---@return number old What the element held before.
function cuda.atomic.exchange(a, ...) end

---Sets an element only if it holds the expected value.
---@param a cudalua.Array
---@param ... number An index for each axis, then the expected and the new value.
---@return number old What the element held before.
function cuda.atomic.cas(a, ...) end

---Inside a kernel: exchanges among the 32 threads of a warp. Those that have not ended must all
---make the same call.
cuda.warp = {}

---Gives the value that another lane passes, or the caller's own if that lane has no thread.
---@generic T: number|boolean
---@param value T
---@param lane integer From 0 to 31.
---@return T
function cuda.warp.shuffle(value, lane) end

---Gives the value that the lane `distance` higher passes, or the caller's own if there is none.
---@generic T: number|boolean
---@param value T
---@param distance integer From 0 to 31.
---@return T
function cuda.warp.shuffle_down(value, distance) end

---Gives the value that the lane `distance` lower passes, or the caller's own if there is none.
---@generic T: number|boolean
---@param value T
---@param distance integer From 0 to 31.
---@return T
function cuda.warp.shuffle_up(value, distance) end

---Gives the value that the lane `own ~ mask` passes, or the caller's own if there is none.
---@generic T: number|boolean
---@param value T
---@param mask integer From 0 to 31.
---@return T
function cuda.warp.shuffle_xor(value, mask) end

---Whether any lane's condition holds.
---@param condition any
---@return boolean
function cuda.warp.any(condition) end

---Whether every lane's condition holds.
---@param condition any
---@return boolean
function cuda.warp.all(condition) end

---Gives an integer in which bit n is set if lane n's condition holds.
---@param condition any
---@return integer
function cuda.warp.ballot(condition) end

---Gives every lane the sum of the warp's values.
---@param value number
---@return number
function cuda.warp.sum(value) end

---Gives every lane the least of the warp's values, or NaN if one is.
---@param value number
---@return number
function cuda.warp.min(value) end

---Gives every lane the greatest of the warp's values, or NaN if one is.
---@param value number
---@return number
function cuda.warp.max(value) end

---Inside a kernel: combines values of all the threads of a block. Those that have not ended must all
---make the same call.
cuda.block = {}

---Gives every thread the sum of the block's values.
---@param value number
---@return number
function cuda.block.sum(value) end

---Gives every thread the least of the block's values, or NaN if one is.
---@param value number
---@return number
function cuda.block.min(value) end

---Gives every thread the greatest of the block's values, or NaN if one is.
---@param value number
---@return number
function cuda.block.max(value) end

---Gives the sum of the values of this thread and those before it, counting x first.
---@param value number
---@return number
function cuda.block.cumsum(value) end

---Converts a number, in a kernel or outside: only 0 is false.
---@param x number|boolean
---@return boolean
function cuda.bool(x) end

---Converts to `int8`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.int8(x) end

---Converts to `int16`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.int16(x) end

---Converts to `int32`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.int32(x) end

---Converts to `int64`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.int64(x) end

---Converts to `uint8`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.uint8(x) end

---Converts to `uint16`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.uint16(x) end

---Converts to `uint32`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.uint32(x) end

---Converts to `uint64`, in a kernel or outside. An integer wraps; a float truncates and saturates.
---@param x number|boolean
---@return integer
function cuda.uint64(x) end

---Rounds to `float16`.
---@param x number|boolean
---@return number
function cuda.float16(x) end

---Rounds to `bfloat16`.
---@param x number|boolean
---@return number
function cuda.bfloat16(x) end

---Rounds to `float32`. In a kernel, Lua numbers that are combined with it become `float32` too.
---@param x number|boolean
---@return number
function cuda.float32(x) end

---Rounds to `float64`. In a kernel, `float32` values that are combined with it are widened.
---@param x number|boolean
---@return number
function cuda.float64(x) end

---Gives a complex number whose parts are rounded to `float32`.
---@param x number|boolean|cudalua.Complex
---@return cudalua.Complex
function cuda.complex64(x) end

---Gives a complex number whose parts are rounded to `float64`.
---@param x number|boolean|cudalua.Complex
---@return cudalua.Complex
function cuda.complex128(x) end
