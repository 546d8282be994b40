---@meta

---@class cudalua
local cuda = {}

---Tells whether a real GPU works here, whichever backend is in use.
---@return boolean
---@return string? reason Why not.
function cuda.available() end

---Tells where kernels run. After this call the backend cannot change.
---@return "gpu"|"emulator"
function cuda.backend() end

---A GPU, or one that the emulator offers.
---@class cudalua.Device
---@field id integer CUDA's number for it, from 0.
---@field name string Its model name.
---@field capability integer[] Its compute capability, as `{major, minor}`.
---@field total_memory integer Its memory, in bytes.
---@field multiprocessors integer How many multiprocessors it has.
---@field peak_bandwidth number Its theoretical memory bandwidth, in bytes a second.
---@field peak_flops number Its theoretical `float32` operations a second; a fused multiply-add counts as two.
local Device = {}

---Lists all devices. The one with id 0 comes first.
---@return cudalua.Device[]
function cuda.devices() end

---Gives the current device, or the one with this id. At first the fastest is current, or the one
---whose context the host has made current.
---@param id? integer
---@return cudalua.Device
function cuda.device(id) end

---Makes this the current device of the Lua state: new arrays, streams and launches go to it.
function Device:use() end

---Gives every attribute that the driver reports, under CUDA's name without `CU_DEVICE_ATTRIBUTE_`
---and in lower case, as in `warp_size`.
---@return table<string, integer>
function Device:attributes() end

---@class cudalua.Kernel
local Kernel = {}

---The resources that a kernel uses on the current device.
---@class cudalua.KernelAttributes
---@field registers integer Registers of a thread.
---@field shared integer Bytes of static shared memory of a block.
---@field local_memory integer Bytes of local memory of a thread.
---@field constant integer Bytes of constant memory.
---@field max_threads integer The largest block that it can be launched with.

---Gives the resources that the kernel uses on the current device.
---@return cudalua.KernelAttributes
function Kernel:attributes() end

---How well blocks of a kernel fill one multiprocessor.
---@class cudalua.Occupancy
---@field block integer Threads in a block.
---@field blocks_per_sm integer Blocks that fit at once.
---@field warps_per_sm integer Warps in those blocks.
---@field occupancy number Those warps as a share of the multiprocessor's maximum, from 0 to 1.
---@field limited_by "threads"|"blocks"|"registers"|"shared" The resource that limits `blocks_per_sm`.

---Tells how well the kernel fills a multiprocessor of the current device, and what limits that.
---@param block? integer|integer[] Threads in a block; by default, the size that fills it best.
---@param shared? integer Bytes of dynamic shared memory for a block.
---@return cudalua.Occupancy
function Kernel:occupancy(block, shared) end

---A read-only copy of an array, which kernels sample at any point. Pass it for a
---`cudaTextureObject_t`; printing it shows the call that reads it.
---@class cudalua.Texture
local Texture = {}

---How a texture is sampled.
---@class cudalua.TextureOptions
---@field filter? "point"|"linear" The nearest texel (the default), or linear interpolation.
---@field address? "clamp"|"border"|"wrap"|"mirror" What a read past an edge gives: the edge's texel (the default), zero, or the texture repeated or mirrored. The last two need `normalized`.
---@field normalized? boolean Coordinates run from 0 to 1, and do not count texels.

---Makes a texture from a snapshot of an array, on the array's device.
---@param array cudalua.Array 1 to 3 axes, of `float32`, `float16`, integers of up to 32 bits, or vectors of 2 or 4 of them.
---@param options? cudalua.TextureOptions
---@return cudalua.Texture
function cuda.texture(array, options) end

---Frees the texture now, rather than at a collection. It waits for the kernels that read it.
function Texture:free() end
