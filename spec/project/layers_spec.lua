local support = require "spec.support"

-- From the top down. The driver's table is filled by the emulator, and the emulator reads PTX.
local layers = {
  "optional",
  "terminal",
  "lua",
  "runtime",
  "compiler",
  "driver",
  "emulator",
  "ptx",
  "base",
  "kernels",
}
local depth = {}
for i, layer in ipairs(layers) do
  depth[layer] = i
end

-- Gives the includes under src/ for which `is_wrong(layer, header)` holds.
local function wrong_includes(is_wrong)
  local listing = support.shell("grep -r '^ *# *include' src/*/").out
  local wrong, count = {}, 0
  for line, layer, header in listing:gmatch '(src/(%w+)/[^\n]-include ["<]([^">]+))' do
    count = count + 1
    wrong[#wrong + 1] = is_wrong(assert(depth[layer], layer), header) and line or nil
  end
  assert.is_true(count > 100)
  return wrong
end

describe("the C source", function()
  it("includes only its own layer and those below it", function()
    local upward = wrong_includes(function(layer, header)
      return (depth[header:match "^(%w+)/"] or layer) < layer
    end)
    assert.same({}, upward)
  end)

  it("knows of Lua only in the bindings", function()
    local below = wrong_includes(function(layer, header)
      return layer > depth.lua and (header:find "^lua%a*%.h" or header == "lauxlib.h")
    end)
    assert.same({}, below)
  end)
end)
