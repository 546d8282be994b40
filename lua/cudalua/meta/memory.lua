---@meta

---@class cudalua
local cuda = {}

---The current device's memory, in bytes.
---@class cudalua.MemoryReport
---@field used integer What this Lua state's arrays hold, including garbage that is not yet collected.
---@field cached integer What the pool keeps for new arrays.
---@field peak integer The most that `used` has been.
---@field free integer What the device has left, for all processes.
---@field total integer What the device has.
---@field plans integer What cuFFT, cuSOLVER and cuBLAS hold for their cached plans and handles.
---@field limit? integer The `memory_limit`, if one is set.

---Reports on the current device's memory.
---@return cudalua.MemoryReport
function cuda.memory() end

---Hands the pool's cached memory back to the driver, and destroys cached plans, on every device.
function cuda.trim() end

---Calls `fn`, and then frees every array made in it, except those that it returns, in tables too, or
---gave to `cuda.keep`. It does so after an error too. Scopes nest, and each belongs to its coroutine.
---@param fn function
---@param ... any The arguments of `fn`.
---@return any ... What `fn` returns.
function cuda.scope(fn, ...) end

---Exempts arrays from every `cuda.scope`, and returns its arguments. A table stands for the arrays
---that it holds now.
---@generic T: cudalua.Array|table
---@param a T
---@param ... cudalua.Array|table
---@return T a
---@return any ...
function cuda.keep(a, ...) end

---Queues the work for these arrays together, without waiting, and returns its arguments. Operators
---put their work off so that it can be fused; no program needs this call to be right.
---@generic T: cudalua.Array|number|boolean
---@param a T
---@param ... cudalua.Array|number|boolean
---@return T a
---@return any ...
function cuda.eval(a, ...) end

---The settings of one Lua state.
---@class cudalua.Settings
---@field backend? "auto"|"gpu"|"emulator" Where kernels run. It cannot change after the first array or kernel.
---@field checked? boolean Use checked mode for every launch that does not set `checked` itself.
---@field fuse? "auto"|boolean When operators are fused: where it pays, always from the first call, or never.
---@field memory_limit? integer|false The most bytes to hold on each device, or false for no limit.
---@field cache? string|false The folder for compiled kernels, or false for none.
---@field copy_threads? integer The most threads for a very large copy; 1 starts none.
---@field warn? boolean|fun(text: string) What happens to warnings: `true` writes them on stderr, `false` drops them, and `error` makes them errors.

---Changes the given settings, and gives them all, in a form that restores them when passed back.
---@param settings? cudalua.Settings
---@return cudalua.Settings
function cuda.configure(settings) end
