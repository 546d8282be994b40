local annotations = require "cudalua.help.annotations"
local functions = require "spec.faults.functions"
local support = require "spec.support"

-- Those that have no row. A kernel's own functions are in the code of a row's kernel.
local function without_rows()
  local has_row, code, paths = {}, support.read "spec/faults/functions.lua", {}
  for _, row in ipairs(functions.rows) do
    has_row[row[1]:find ":" and row[1] or "cuda." .. row[1]] = true
  end
  for _, topic in ipairs(annotations.read().topics) do
    for _, entry in ipairs(topic.entries) do
      local in_kernel = topic.file == "lua_kernels" and code:find(entry.path .. "(", 1, true)
      if entry.parameters and not (has_row[entry.path] or in_kernel) then
        paths[#paths + 1] = entry.path
      end
    end
  end
  return paths
end

-- `form` is a pattern for a use of the name that stands in the place of its @.
local function missing(file, form)
  local code, paths = support.read(file), {}
  for _, path in ipairs(without_rows()) do
    local name = path:match ":(.*)" or path:match "^cuda%.(.*)"
    if not code:find((form:gsub("@", name))) then
      paths[#paths + 1] = path
    end
  end
  return table.concat(paths, " ")
end

describe("every documented function that has no row in functions.lua", function()
  it("is in a step of the workload", function()
    assert.equal("", missing("spec/faults/workload.lua", "[.:]@%f[^%w_.]"))
  end)

  it("is in a call of the random walk", function()
    assert.equal("", missing("spec/faults/walk/calls.lua", '"@"'))
  end)
end)
