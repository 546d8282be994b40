local cuda = require "cudalua"
local support = require "spec.support"

describe("a part of the array library", function()
  it("loads when one of its names is used, as a function or as a method", function()
    local script = [[
      local function show()
        print(package.loaded["cudalua.ops.sort"] ~= nil, package.loaded["cudalua.ops.filter"] ~= nil)
      end
      local a = cuda.empty(0)
      local _ = a.sum, cuda.sqrt, cuda.nothing
      show()
      _ = cuda.argsort
      show()
      assert(a.filter == cuda.filter and a.argsort == cuda.argsort)
      show()]]
    assert.equal("false\tfalse\ntrue\tfalse\ntrue\ttrue\n", support.output(script))
  end)

  it("is known to hints before it has loaded", function()
    local result = support.run "cuda.empty(0):argsrot()"
    support.contains(result.err, 'did you mean "argsort"?')
  end)

  it("has all its names listed in ops/init.lua", function()
    local names, count = {}, 0
    for name in pairs(cuda) do
      names[name] = true
    end
    for file in support.shell("ls lua/cudalua/ops").out:gmatch "(%S+)%.lua" do
      local module = require("cudalua.ops." .. file)
      for name in pairs(type(module) == "table" and rawget(module, "public") or {}) do
        assert(names[name], name)
        count = count + 1
      end
    end
    assert.is_true(count > 10)
  end)
end)
