-- Measures how time and memory grow from a large input to one ten times that size, and fails where
-- they grow much faster than the input. `make growth` runs it.
local SLACK = 2.5

-- Repeats the text, with each $ in it replaced by 1, 2, ..., n.
local function numbered(n, format, separator)
  local parts = {}
  for i = 1, n do
    parts[i] = format:gsub("%$", i)
  end
  return table.concat(parts, separator or "\n")
end

local function list(n, make)
  local items = {}
  for i = 1, n do
    items[i] = make(i)
  end
  return items
end

local function scratch(text, extension)
  local path = os.getenv "CUDALUA_TEST_FOLDER" .. "/input" .. extension
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

local kernel = "__global__ void k(int *a) { *a = 1; }\n"

local function branching_ptx(n)
  local head = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k(.param .u64 p) {\n"
    .. ".reg .b64 %rd<2>;\n.reg .b32 %r<2>;\n.reg .pred %p<2>;\nld.param.u64 %rd1, [p];\n"
  local step = "ld.global.u32 %r1, [%rd1];\nsetp.eq.u32 %p1, %r1, $;\n@%p1 bra L$;\n"
    .. "st.global.u32 [%rd1], 0;\nL$:"
  return scratch(head .. numbered(n, step) .. "\nret;\n}\n", ".ptx")
end

-- Each case makes an input of size n, and gives the function to measure.
-- stylua: ignore
local cases = {
  { "host functions in a program", 2000, function(cuda, n)
    local path = scratch(numbered(n, 'int f$(int x) { return puts("$") + x; }') .. kernel, ".cu")
    return function() cuda.load(path) end
  end },
  { "launchers made by macros", 2000, function(cuda, n)
    local macro = "#define RUN(i) void run##i() { k<<<1, i>>>(0); }\n"
    local path = scratch(kernel .. macro .. numbered(n, "RUN($)"), ".cu")
    return function() cuda.load(path) end
  end },
  { "kernels in a module", 30, function(cuda, n)
    local source = numbered(n, "__global__ void k$(int *a, float b) { *a = b + $; }")
    return function() cuda.compile(source):kernel "k1"({ 0 }, 1) end
  end },
  { "included files", 100, function(cuda, n)
    local headers = {}
    for i = 1, n do headers[i .. ".h"] = "// header" end
    local source = numbered(n, '#include "$.h"') .. "\n" .. kernel
    return function() cuda.compile(source, { headers = headers }) end
  end },
  { "kernel parameters", 50, function(cuda, n)
    local source = ("__global__ void k(%s) {}"):format(numbered(n, "int p$", ", "))
    return function() cuda.kernel(source)(table.unpack(list(n, math.abs))) end
  end },
  { "branches in PTX, emulated", 3000, function(cuda, n)
    local path = branching_ptx(n)
    return function() cuda.load(path):kernel("k", "int*") { 0 } end
  end },
  { "branches in PTX, guarded", 300, function(cuda, n)
    local path = branching_ptx(n)
    require("spec.hooks").emulate_guards(true)
    return function() cuda.load(path):kernel("k", "int*"):with { checked = true } { 0 } end
  end },
  { "statements in a Lua kernel", 40, function(cuda, n)
    local body = numbered(n, "if s > $ then s = s - a[1] else s = s + $ end")
    local fn = load(("return function(a) local s = a[1]\n%s\na[1] = s end"):format(body))()
    return function() cuda.kernel(fn):source(cuda.ones(1)) end
  end },
  { "fields of a struct", 100, function(cuda, n)
    local fields = list(n, function(i) return { "f" .. i, "float" } end)
    return function()
      for _ = 1, 100 do cuda.zeros(1, cuda.struct(fields)):totable() end
    end
  end },
  { "rows of a table", 100000, function(cuda, n)
    local rows = list(n, function(i) return { i, i } end)
    return function() cuda.array(rows):totable() end
  end },
  { "live arrays", 10000, function(cuda, n)
    return function() list(n, function() return cuda.empty(1) end) end
  end },
  { "launches in a graph", 3000, function(cuda, n)
    local k, arrays = cuda.kernel(kernel), list(n, function() return cuda.empty(1, "int32") end)
    return function()
      cuda.graph(function() for i = 1, n do k(arrays[i]) end end)()
      cuda.synchronize()
    end
  end },
}

local function peak_kilobytes()
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read("a"):match "VmHWM:%s*(%d+)")
end

-- In a process of its own, so that the peak is this case's.
local function measure_here(case, n)
  local cuda = require "cudalua"
  cuda.configure { backend = "emulator", cache = false }
  cuda.kernel(kernel) { 0 }
  local work = case[3](cuda, n)
  local clock, peak = os.clock(), peak_kilobytes()
  work()
  print(os.clock() - clock, (peak_kilobytes() - peak) / 1024)
end

local function measure(index, n)
  local command = "CUDALUA_TEST_FOLDER=$(mktemp -d); export CUDALUA_TEST_FOLDER;"
    .. ' timeout 120 lua5.4 %s %d %d; rm -r "$CUDALUA_TEST_FOLDER"'
  local pipe <close> = assert(io.popen(command:format(arg[0], index, n)))
  local seconds, megabytes = pipe:read("n", "n")
  return seconds or math.huge, megabytes or math.huge
end

if arg[1] then
  return measure_here(cases[tonumber(arg[1])], tonumber(arg[2]))
end

local all_linear = true
for index, case in ipairs(cases) do
  local name, n = case[1], case[2]
  local seconds, megabytes = measure(index, n)
  local more_seconds, more_megabytes = measure(index, 10 * n)
  local linear = more_seconds < 10 * SLACK * math.max(seconds, 0.002)
    and more_megabytes < 10 * SLACK * math.max(megabytes, 1)
  all_linear = all_linear and linear
  local line = "%-28s %6d: %6.3f s %5.0f MiB   ten times that: %6.3f s %5.0f MiB%s"
  local verdict = linear and "" or "   NOT LINEAR"
  print(line:format(name, n, seconds, megabytes, more_seconds, more_megabytes, verdict))
end
os.exit(all_linear)
