local support = require "spec.support"

-- Lua finalizes in reverse order, so `last` runs after the module has closed, and `first` before.
local script = [=[
local functions, names, objects = {}, {}, {}
local calls, problems = 0, {}

-- These need nothing of a closed object but its class.
local harmless = { __tostring = true, __eq = true, available = true, help = true }

local function try(fn, first, second)
  local ok, message = pcall(fn, first, second)
  calls = calls + 1
  if ok then
    if type(first) == "userdata" and not harmless[names[fn]] then
      problems[names[fn]] = "accepted an object"
    end
  elseif type(message) ~= "string" or message:find "attempt to" or message:find "bad argument" then
    problems[names[fn]] = "crashed: " .. tostring(message) -- Lua's own errors are not refusals
  end
end

local function try_everything()
  for _, fn in ipairs(functions) do
    for _, a in ipairs(objects) do
      for _, b in ipairs(objects) do
        try(fn, a, b)
        try(fn, b, { a, out = a, stream = a })
      end
    end
  end
  for name, problem in pairs(problems) do io.stderr:write(name, " ", problem, "\n") end
  print(calls .. " calls")
end

_G.last = setmetatable({}, { __gc = function()
  print(select(2, pcall(objects[1].sum, objects[1])))
  try_everything()
end })

local cuda = require "cudalua"
local function add_functions(from)
  for name, value in pairs(from) do
    local frees = name == "free" or name == "__gc" or name == "__close"
    if type(value) == "function" and not frees then
      functions[#functions + 1], names[value] = value, name
    end
  end
end

_G.first = setmetatable({}, { __gc = function()
  local a, body = cuda.ones(3), cuda.struct { { "mass", "float" } }
  local k = cuda.kernel "__global__ void k(float *a, int n) { *a = n; }"
  for _ = 1, 4 do k(a, a:sum() // 1) end
  objects = {
    a, cuda.zeros(2, body), body, k, k.module, cuda.stream(), cuda.event():record(),
    cuda.texture(a), cuda.graph(function() k(a, 1) end), cuda.kernel(function(x) x[1] = 1 end),
    1, "mass",
  }
  for _, from in ipairs { cuda, cuda.random, cuda.npy } do add_functions(from) end
  for metatable, class in pairs(require("cudalua.core").classes()) do
    add_functions(metatable)
    add_functions(class.methods)
    add_functions(class.properties)
  end
end })]=]

describe("objects that are made while the state closes", function()
  it("are refused, and do no harm, once the module has closed", function()
    local result = support.run(script, { bare = true, cwd = support.folder() })
    assert.same({ 0, "" }, { result.code, result.err })
    support.contains(result.out, "cudalua has been closed with its Lua state")
    assert.is_true(tonumber(result.out:match "(%d+) calls") > 30000)
  end)
end)
