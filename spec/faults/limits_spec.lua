local support = require "spec.support"

-- Each case goes far past a limit of docs/limits.md: its source, and what the refusal says.
local cases = {
  ["axes"] = { "cuda.empty(list(1e6, 1))", "at most 8 axes" },
  ["nested tables"] = { "cuda.array(nest(1e5, wrap))", "more than 8 deep" },
  ["an array's size"] = { "cuda.zeros { 1 << 40, 1 << 40 }", "too large" },
  ["a device's memory"] = { "cuda.zeros(1 << 45)", "out of memory" },
  ["empty rows"] = { "cuda.empty({ 1 << 40, 0 }):totable()", "rows" },
  ["a table that repeats one row"] = { "cuda.array(nest(8, thousand_of))", "too large" },
  ["a struct's fields"] = { "cuda.struct(list(1e6, { 'a', 'int' }))", "1024" },
  ["a struct's size"] = { "cuda.struct { { 'a', 'int', 1 << 40 } }", "cuda.struct" },
  ["nested structs"] = { "nest(1e3, in_struct, 'int')", "32" },
  ["source"] = { "cuda.compile((' '):rep(100 << 20))", "16 MiB" },
  ["a source file with no end"] = { "cuda.compile '#include \"/dev/zero\"'", "/dev/zero" },
  ["options"] = { "cuda.compile('', { flags = list(1e6, '-w') })", "4096" },
  ["parameters"] = {
    "cuda.kernel 'struct S { char a[1 << 20]; }; __global__ void k(S s) {}'",
    "parameter",
  },
  ["nesting in PTX"] = { "cuda.load(file('a.ptx', ptx(('{'):rep(1e6))))", "nest" },
  ["a grid"] = { "cuda.kernel('__global__ void k() {}', { grid = 1 << 40 })()", "2147483647" },
  ["a .npy header"] = {
    "cuda.npy.load(file('a.npy', '\\x93NUMPY\\2\\0\\255\\255\\255\\127'))",
    "header",
  },
}

local prelude = [[
  local function list(n, item) local t = {} for i = 1, n do t[i] = item end return t end
  local function nest(n, fn, v) v = v or 1 for _ = 1, n do v = fn(v) end return v end
  local function wrap(v) return { v } end
  local function thousand_of(v) return list(1000, v) end
  local function in_struct(dtype) return cuda.struct { { "a", dtype } } end
  local function file(name, text) io.open(name, "wb"):write(text):close() return name end
  local function ptx(body)
    return ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() {" .. body .. "}"
  end
]]

describe(
  "with 2 GiB and 10 seconds of processor time, a clear refusal meets too much of",
  function()
    -- A sanitizer reserves far more address space than that.
    local caps = os.getenv "CUDALUA_TEST_SANITIZED" and "" or "ulimit -v 2097152; ulimit -t 10; "
    for name, case in pairs(cases) do
      it(name, function()
        local folder = support.folder()
        local script = "local cuda = require 'cudalua'\n%sprint(pcall(function() %s end))"
        support.write(folder .. "/script.lua", script:format(prelude, case[1]))
        local result = support.shell(caps .. "$LUA script.lua", {
          env = support.environment { CUDALUA_BACKEND = "emulator" },
          cwd = folder,
        })
        support.contains(result.out .. result.err, "false\tscript.lua:", case[2])
      end)
    end
  end
)
