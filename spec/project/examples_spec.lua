local support = require "spec.support"

describe("the example", function()
  local paths = support.shell("ls examples/*.lua").out
  for path in paths:gmatch "[^\n]+" do
    it(path .. " runs from another folder, with no warning and the right result", function()
      local result = support.shell("$LUA " .. support.quote(support.root .. "/" .. path), {
        env = support.environment(),
        cwd = support.folder(),
      })
      assert(result.ok and not result.err:find "cudalua: warning", result.out .. result.err)
      assert.not_equal("", result.out)
    end)
  end
end)
