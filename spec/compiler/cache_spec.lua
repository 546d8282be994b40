local cuda = require "cudalua"
local helper = require "spec.compiler.helper"
local support = require "spec.support"

local quote = support.quote

-- Prints the kernel's result, and whether NVRTC was loaded.
local script = [[
local module, out = cuda.load("main.cu", { include = { "first", "second" } }), { 0 }
module:kernel(os.getenv "KERNEL" or "k")(out)
local maps = io.open("/proc/self/maps"):read "a"
print(out[1], maps:find "libnvrtc%.so" and "compiled" or "cached")
]]

local function project()
  return helper.files {
    ["main.cu"] = [[
      #include "outer.h"
      struct Cell { int value; };
      #ifdef NEVER
      __global__ void wrong_guess() {}
      #endif
      __global__ void k(int *p) { *p = VALUE; }
      __global__ void with_struct(Cell *p) {}
      template <int N> __global__ void times(int *p) { *p = N * VALUE; }]],
    ["outer.h"] = "#include <inner.h>",
    ["second/inner.h"] = "#define VALUE 1",
    ["run.lua"] = 'local cuda = require "cudalua"\n' .. script,
  }
end

-- The cache is the same for both backends, and a process starts much sooner on the emulator.
local function run(folder, env)
  env = env or { CUDALUA_CACHE = folder .. "/cache" }
  env.CUDALUA_BACKEND = env.CUDALUA_BACKEND or "emulator"
  local result = support.run(script, { cwd = folder, env = env })
  assert.equal("", result.err)
  return (result.out:gsub("%s+", " "):gsub(" $", ""))
end

local function shell(folder, command)
  local result = support.shell(command, { cwd = folder })
  assert(result.ok, result.err)
  return result.out
end

describe("the disk cache", function()
  it("spares a second process NVRTC, for a template's instance too", function()
    local folder = project()
    local env =
      { CUDALUA_CACHE = folder .. "/cache", KERNEL = "times<6>", CUDALUA_BACKEND = cuda.backend() }
    assert.equal("6 compiled", run(folder, env))
    assert.equal("6 cached", run(folder, env))
    assert.equal("", shell(folder, "find cache -perm /077"))
  end)

  it(
    "notices an edit to a header's header that keeps its size and time, and a new header",
    function()
      local folder = project()
      assert.equal("1 compiled", run(folder))
      shell(
        folder,
        "cp -p second/inner.h old && sed -i s/1/2/ second/inner.h && touch -r old second/inner.h"
      )
      assert.equal("2 compiled", run(folder))
      shell(folder, "mkdir first && echo '#define VALUE 3' > first/inner.h")
      assert.equal("3 compiled", run(folder))
    end
  )

  it("keeps different options apart", function()
    local source = "#ifndef N\n#define N 0\n#endif\n__global__ void k(int *p) { *p = N; }"
    assert.equal(0, helper.result(cuda.kernel(source)))
    assert.equal(1, helper.result(cuda.kernel(source, { defines = { N = 1 } })))
    assert.equal(2, helper.result(cuda.kernel(source, { flags = "-DN=2" })))
  end)

  it("serves 16 processes that fill it at once", function()
    local folder = helper.files {
      ["main.cu"] = "__global__ void k(int *p) { *p = 1; }",
      ["run.lua"] = 'local cuda = require "cudalua"\n' .. script,
    }
    local env =
      support.environment { CUDALUA_CACHE = folder .. "/cache", CUDALUA_BACKEND = "emulator" }
    local result =
      support.shell("for i in $(seq 16); do $LUA run.lua & done; wait", { cwd = folder, env = env })
    assert.equal("", result.err)
    assert.equal(16, select(2, result.out:gsub("1\tc", "")))
    assert.equal("1\n", shell(folder, "find cache -type f | wc -l"))
  end)

  it("compiles again when an entry is damaged, and mends it", function()
    local folder = project()
    run(folder)
    for _, damage in ipairs {
      function(bytes)
        return bytes:sub(1, #bytes // 2)
      end,
      function(bytes)
        return bytes:sub(1, -10) .. string.char(bytes:byte(-9) ~ 1) .. bytes:sub(-8)
      end,
    } do
      for path in shell(folder, 'find "$PWD/cache" -type f'):gmatch "[^\n]+" do
        support.write(path, damage(support.read(path)))
      end
      assert.equal("1 compiled", run(folder))
    end
    assert.equal("1 cached", run(folder))
  end)

  it("trusts no folder that others can write", function()
    local folder = project()
    run(folder)
    shell(folder, "chmod 777 cache/*")
    assert.equal("1 compiled", run(folder))
  end)

  it("is done without where there is no home, or nothing can be written", function()
    local folder = project()
    assert.equal(
      "1 compiled",
      run(folder, { CUDALUA_CACHE = false, HOME = false, XDG_CACHE_HOME = false })
    )
    assert.equal("1 compiled", run(folder, { CUDALUA_CACHE = "/proc/cache" }))
    local env =
      support.environment { CUDALUA_CACHE = folder .. "/cache", CUDALUA_BACKEND = "emulator" }
    assert.equal(
      "1\tcompiled\n",
      support.shell("ulimit -f 0; $LUA run.lua", { cwd = folder, env = env }).out
    )
  end)

  it("drops the entries that were used longest ago, and no file but its own", function()
    local folder = helper.files { ["main.cu"] = "__global__ void k(int *p) { *p = 1; }" }
    run(folder)
    local entry = shell(folder, "find cache -type f"):match "[^\n]+"
    local shard, old, recent = quote(entry:match "^(.*)/"), ("a"):rep(40), ("b"):rep(40)
    shell(
      folder,
      ("rm %s && cd %s && truncate -s 20M %s %s notes && touch -d 2001-01-01 %s notes"):format(
        quote(entry),
        shard,
        old,
        recent,
        old
      )
    )
    run(folder)
    local kept = { entry:match "[^/]*$", recent, "notes" }
    table.sort(kept)
    assert.equal(table.concat(kept, "\n") .. "\n", shell(folder, "LC_ALL=C ls " .. shard))
  end)

  it("hashes as b2sum does", function()
    for _, length in ipairs { 0, 3, 127, 128, 129, 1000 } do
      local text = ("x"):rep(length)
      local expected = support.shell("b2sum -l 256", { input = text }).out:match "%x+"
      assert.equal(expected, helper.toolchain("hash " .. quote(text)).out)
    end
  end)
end)
