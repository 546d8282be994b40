---@meta

---@class cudalua
local cuda = {}

---@class cudalua.Kernel
local Kernel = {}

---Accesses to global memory. A request is one instruction of one warp.
---@class cudalua.GlobalCounts
---@field requests integer How many there were.
---@field sectors integer The segments of 32 bytes that they touched.
---@field ideal integer The fewest sectors that could have held their bytes.

---Accesses to shared memory.
---@class cudalua.SharedCounts
---@field requests integer How many there were.
---@field wavefronts integer The passes over the banks that they took.
---@field ideal integer The passes without bank conflicts.

---What a launch did, in all or on one line.
---@class cudalua.Counts
---@field global_load cudalua.GlobalCounts Reads of global memory.
---@field global_store cudalua.GlobalCounts Writes to global memory.
---@field shared_load cudalua.SharedCounts Reads of shared memory.
---@field shared_store cudalua.SharedCounts Writes to shared memory.
---@field branches { count: integer, divergent: integer } The conditional branches of warps, and those at which their lanes parted.
---@field local_bytes integer The bytes that threads read from and wrote to local memory.
---@field atomics integer The atomic operations of threads.
---@field flops table<string, integer> Floating-point operations, for `float16`, `bfloat16`, `float32`, `float64` and `tensor`. A fused multiply-add counts as two.

---The counts of one line of source.
---@class cudalua.LineCounts: cudalua.Counts
---@field file string Its file; empty for code without line information.
---@field line integer Its number there, or 0.
---@field text string The line itself; empty if its file cannot be read.

---A report on one launch. It prints as the source with figures beside each line, and the findings.
---@class cudalua.Analysis
---@field totals cudalua.Counts The counts of the whole launch.
---@field lines cudalua.LineCounts[] The lines that ran, in order.
---@field findings string[] What makes it slow, the worst first, each with its line and a fix.
---@field hazards string[] Races, and reads of memory that nothing wrote. Only the emulator finds them.
---@field occupancy number The share of a multiprocessor's warps that its blocks can fill.
---@field seconds? number On a GPU: the time of a plain run.
---@field bandwidth? number On a GPU: the bytes a second that it must move to and from device memory.
---@field bandwidth_share? number On a GPU: that as a share of the device's peak.
---@field flops_share? number On a GPU: its arithmetic as a share of the device's peak.
---@field bound? "memory"|"arithmetic"|"neither" On a GPU: the greater of those two, if it reaches a half.

---Counts what a launch with these arguments does, and says why it is slow. It runs the kernel
---several times, first in checked mode, and leaves the arguments as they were.
---@param ... any
---@return cudalua.Analysis
function Kernel:analyze(...) end

---What `k:tune` tries, and how it judges.
---@class cudalua.TuneOptions
---@field choices? table<string, any[]> The values for each name; every combination is a choice. `block` is the block, and any other name in the source is a define. By default, the usual blocks.
---@field launch? fun(choice: table): cudalua.LaunchSettings? Gives the settings for a choice, or nil to skip it.
---@field make? fun(choice: table): cudalua.Kernel|cudalua.Module Gives the kernel for a choice, in place of compiling with defines. A module may still be compiling.
---@field rtol? number A float may differ from the kernel's by `atol + rtol * abs(right)`. By default 1e-4 for `float32`.
---@field atol? number By default, `rtol` times the usual size of the array's elements.
---@field budget? number Seconds after which no more candidates are tried.

---How one candidate did.
---@class cudalua.TuneResult
---@field choice table Its value for each name.
---@field seconds? number Its time, on a GPU.
---@field cost? number On the emulator: a weighted sum of its counts.
---@field rejected? string Why it cannot be used.

---The candidates that were tried, the best first and the rejected last. It prints as a table.
---@class cudalua.Tuning
---@field [integer] cudalua.TuneResult
---@field note? string What else there is to know, such as that the search was cut short.

---Finds the fastest variant of the kernel that gives its results for these arguments, which it
---leaves as they were. The choice is kept in the disk cache. Ctrl-C gives the best so far.
---@param options cudalua.TuneOptions?
---@param ... any
---@return cudalua.Kernel best
---@return cudalua.Tuning report
function Kernel:tune(options, ...) end

---Gives the listing of the kernel's machine code. It needs NVIDIA's `nvdisasm`.
---@return string
function Kernel:sass() end

---The seconds of repeated runs.
---@class cudalua.Timing
---@field median number The median run.
---@field min number The fastest.
---@field max number The slowest.
---@field runs integer How many were timed.

---Warms `fn` up, and then times it as `cuda.time` does, at least five times and for about a quarter
---of a second.
---@param fn function|cudalua.Kernel|cudalua.Graph
---@param ... any Its arguments.
---@return cudalua.Timing
function cuda.benchmark(fn, ...) end
