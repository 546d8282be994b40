local support = require "spec.support"

-- The folders of src/, from the top down. Those on one line may use each other. The driver's table
-- is filled by the emulator, and the emulator reads PTX.
local layers = {
  "codecs",
  "static",
  "terminal",
  "bindings/capi",
  "bindings/kernel bindings/specialize bindings/ops",
  "bindings/array bindings/device",
  "bindings/core bindings/stream",
  "runtime/fusion",
  "runtime/copy",
  "runtime/ops runtime/vendor",
  "runtime runtime/checked runtime/launch runtime/module runtime/array runtime/stream "
    .. "runtime/memory runtime/device",
  "compiler/binary",
  "compiler compiler/source compiler/nvrtc compiler/cache compiler/reflect",
  "driver",
  "emulator emulator/api",
  "emulator/interp",
  "ptx/guard ptx/counters",
  "ptx/rewrite",
  "ptx/summary",
  "ptx",
  "base",
  "kernels",
}
local depth = {}
for i, folders in ipairs(layers) do
  for folder in folders:gmatch "%S+" do
    depth[folder] = i
  end
end

-- Gives the includes under src/ for which `is_wrong(layer, header)` holds.
local function wrong_includes(is_wrong)
  local listing = support.shell("grep -r '^ *# *include' src/*/").out
  local wrong, count = {}, 0
  for line, folder, header in listing:gmatch '(src/([%w/]+)/[%w_.]+: *# *include ["<]([^">]+))' do
    count = count + 1
    wrong[#wrong + 1] = is_wrong(assert(depth[folder], folder), header) and line or nil
  end
  assert.is_true(count > 100)
  return wrong
end

describe("the C source", function()
  it("includes only its own layer and those below it", function()
    local upward = wrong_includes(function(layer, header)
      return (depth[header:match "^(.*)/"] or layer) < layer
    end)
    assert.same({}, upward)
  end)

  it("knows of Lua only in the bindings", function()
    local below = wrong_includes(function(layer, header)
      return layer > depth["bindings/core"] and (header:find "^lua%a*%.h" or header == "lauxlib.h")
    end)
    assert.same({}, below)
  end)

  it("has no two files of one name", function()
    assert.equal("", support.shell("find src -type f -printf '%f\\n' | sort | uniq -d").out)
  end)
end)
