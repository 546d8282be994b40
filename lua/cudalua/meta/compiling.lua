---@meta

---@class cudalua
local cuda = {}

---How source is compiled. Any launch settings in the same table apply to its kernels.
---@class cudalua.CompileOptions: cudalua.LaunchSettings
---@field defines? table<string, string|number|boolean> Macros, by name. A boolean is 1 or 0.
---@field include? string|string[] Folders that `#include` looks in.
---@field headers? table<string, string> The texts of headers, by the name that `#include` uses.
---@field flags? string|string[] Options for NVRTC, such as "--fmad=false".
---@field fastmath? boolean Allow faster and less exact `float` division, roots and functions.
---@field arch? string The architecture, such as "sm_90a" or "compute_80", in place of the device's.

---How a Lua function is compiled.
---@class cudalua.LuaKernelOptions: cudalua.CompileOptions
---@field precision? "float32"|"float64" The precision of all its float arithmetic.
---@field depth? integer How deep recursive calls may nest, 128 by default.

---Compiles CUDA C++ and gives one of its kernels, or makes a kernel of a Lua function. The
---parameters' types come from the compiler.
---@param source string|function The text of the code, or a function.
---@param name? string Needed where the source has several kernels. It may be a template's instance, as in "sum<float, 256>".
---@param options? cudalua.CompileOptions
---@return cudalua.Kernel
---@overload fun(source: string, options: cudalua.CompileOptions): cudalua.Kernel
---@overload fun(source: function, options: cudalua.LuaKernelOptions): cudalua.Kernel
function cuda.kernel(source, name, options) end

---How `cuda.compile` works.
---@class cudalua.ModuleOptions: cudalua.CompileOptions
---@field async? boolean Compile in the background. Using the module waits, and raises its errors.

---Compiles CUDA C++ into a module, whose kernels share its variables.
---@param source string
---@param options? cudalua.ModuleOptions
---@return cudalua.Module
function cuda.compile(source, options) end

---Makes a module from a `.cu`, `.ptx`, `.cubin` or `.fatbin` file. It may be a whole program: its
---host code is ignored.
---@param path string
---@param options? cudalua.CompileOptions Prebuilt code takes only the launch settings.
---@return cudalua.Module
function cuda.load(path, options) end

---Compiled code: kernels, and the variables and types that they use.
---@class cudalua.Module
---@field ptx string? Its PTX; nil for prebuilt code that has none.
---@field cubin string Its machine code for the device. Where there is only PTX, nvJitLink assembles it.
---@field log string The compiler's warnings; empty if there were none.
local Module = {}

---Gives one of the module's kernels. Naming an instance of a template compiles it.
---@param name? string Needed where there are several kernels.
---@param signature? string For prebuilt code: the parameters, as in "const float *x, int n".
---@return cudalua.Kernel
function Module:kernel(name, signature) end

---Lists the names of the module's kernels. A template is not listed, as it is no kernel until an
---instance of it is named.
---@return string[]
function Module:kernels() end

---Lists the kernel templates in the module's source, each with its parameters, as in
---"scale<class T, int N>(T *x, int n)".
---@return string[]
function Module:templates() end

---Gives an array over a `__device__` or `__constant__` variable on the current device, with its
---declared type and shape. A single value is an array of one.
---@param name string
---@return cudalua.Array
function Module:global(name) end

---Gives the dtype of a type in the source. A struct has the compiler's own fields and offsets.
---@param name string
---@return cudalua.Struct|string
function Module:type(name) end

---Tells whether a compile in the background has ended, with or without an error.
---@return boolean
function Module:done() end

---Waits for a compile in the background as `Stream:await` does, raises its errors, and returns the
---module.
---@param pause? function
---@return cudalua.Module
function Module:await(pause) end

---Releases the module now. Its kernels and arrays stay usable, and the code is unloaded when the
---last of them is freed.
function Module:free() end

---Where one of NVIDIA's libraries is, or why it was not found.
---@class cudalua.LibraryInfo
---@field path? string Its file.
---@field version? string The CUDA version of the driver or of NVRTC, as in "13.0".
---@field headers? string For NVRTC: the folder of the toolkit's headers.
---@field error? string What was tried.

---The disk cache of compiled code.
---@class cudalua.CacheInfo
---@field folder string Where it is.
---@field entries integer How many compiles it holds.
---@field bytes integer Their size.
---@field limit integer The size above which the oldest entries are deleted.

---A report on the installation. It prints as text.
---@class cudalua.Info
---@field version string The module's name and version.
---@field lua string Lua's version.
---@field backend? "gpu"|"emulator" Where kernels run; nil if no backend could start.
---@field error? string Why there is no backend.
---@field driver cudalua.LibraryInfo NVIDIA's driver.
---@field nvrtc cudalua.LibraryInfo The compiler.
---@field cublas cudalua.LibraryInfo The library that `matmul` prefers.
---@field cufft cudalua.LibraryInfo The library of `cuda.fft` on a GPU.
---@field cusolver cudalua.LibraryInfo The library of `cuda.linalg` on a GPU.
---@field lapack cudalua.LibraryInfo The library of `cuda.linalg` on the emulator.
---@field nccl cudalua.LibraryInfo The library that several ranks need.
---@field nvjitlink cudalua.LibraryInfo The assembler for PTX that is newer than the driver.
---@field devices cudalua.Device[] The backend's devices.
---@field cache? cudalua.CacheInfo The disk cache; nil where it is off.

---Reports the versions, the libraries that were found and where, the devices and the cache. What
---is missing or broken is part of the report, not an error.
---@return cudalua.Info
function cuda.info() end
