---@meta

---@class cudalua
---@field threadIdx cudalua.Dimensions Inside a kernel: the thread's index in its block, from 0.
---@field blockIdx cudalua.Dimensions Inside a kernel: the block's index in the grid, from 0.
---@field blockDim cudalua.Dimensions Inside a kernel: how many threads a block has.
---@field gridDim cudalua.Dimensions Inside a kernel: how many blocks the grid has.
local cuda = {}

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
---@param fn fun(...: any): number|boolean Takes one value of each operand.
---@param ... cudalua.Array|number|boolean|{ out: cudalua.Array? } The operands, and then perhaps a table with the array to write.
---@return cudalua.Array
function cuda.map(fn, ...) end

---Reduces what a Lua function gives for each element, with no temporary array.
---@param fn fun(...: any): number|boolean Takes one value of each operand.
---@param op "sum"|"prod"|"min"|"max"|fun(a: any, b: any): any A name, or an associative function.
---@param ... cudalua.Array|number|boolean|{ out: cudalua.Array? } The operands, and then perhaps a table with an array of one element to write.
---@return any result A Lua value, or else `out`.
function cuda.mapreduce(fn, op, ...) end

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

---Inside a kernel: exchanges among the 32 threads of a warp, which must all make the same call.
cuda.warp = {}

---Gives the value that another lane passes.
---@generic T: number|boolean
---@param value T
---@param lane integer From 0 to 31.
---@return T
function cuda.warp.shuffle(value, lane) end

---Gives the value that the lane `distance` higher passes, or the caller's own past lane 31.
---@generic T: number|boolean
---@param value T
---@param distance integer From 0 to 31.
---@return T
function cuda.warp.shuffle_down(value, distance) end

---Gives an integer in which bit n is set if lane n's condition holds.
---@param condition any
---@return integer
function cuda.warp.ballot(condition) end

---Gives every lane the sum of the warp's values.
---@param value number
---@return number
function cuda.warp.sum(value) end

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
