---@meta

---CUDA for Lua: device arrays, and kernels that are called like functions.
---@class cudalua
---@field _VERSION string The module's name and version, as in "cudalua 0.1.0".
---@field null userdata The null pointer, for a kernel's pointer parameter.

---How a kernel is launched. Settings that are left out are chosen automatically.
---@class cudalua.LaunchSettings
---@field extent? integer|integer[]|cudalua.Array How many threads in all, in place of `grid`: a number, a shape or an array's shape.
---@field grid? integer|integer[] Blocks, as a number or `{x, y, z}`.
---@field block? integer|integer[] Threads in a block, as a number or `{x, y, z}`.
---@field shared? integer Bytes of dynamic shared memory for a block.
---@field stream? cudalua.Stream The stream to run on, in place of the current one.
---@field cooperative? boolean Run all blocks at once, so that they can wait for each other.
---@field checked? boolean Wait for the kernel, and turn a bad access into a Lua error instead of a fault.
---@field timeout? number Seconds after which the kernel is stopped with an error. It implies `checked`.
---@field bounds? boolean `false` skips the bounds check before the launch. Given to `cuda.kernel` with a Lua function, it drops the test of each index.
---@field name? string What errors and `cuda.profile` call the kernel.

---The shape of one launch.
---@class cudalua.LaunchConfig
---@field grid integer[] Blocks, as `{x, y, z}`.
---@field block integer[] Threads in a block, as `{x, y, z}`.
---@field shared integer Bytes of dynamic shared memory.
---@field proved boolean False where the launch is a guess, so that a call would give a warning.
---@field reason string Why this launch was chosen, in one sentence.

---A compiled kernel. A call checks the arguments, chooses the launch and queues the work.
---@class cudalua.Kernel
---@field name string The kernel's name.
---@field signature string Its name and parameters, as the compiler sees them.
---@field module cudalua.Module The module that holds it.
---@field ptx? string The PTX of this kernel or template instance; nil for prebuilt code that has none.
---@overload fun(...: any)
local Kernel = {}

---Gives the same kernel with these launch settings. The original is unchanged.
---@param settings cudalua.LaunchSettings
---@return cudalua.Kernel
function Kernel:with(settings) end

---Gives the launch that a call with these arguments would get, and runs nothing.
---@param ... any
---@return cudalua.LaunchConfig
function Kernel:config(...) end

---Releases the kernel's code now, rather than at a collection.
function Kernel:free() end
