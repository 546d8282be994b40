local support = require "spec.support"

-- The collector runs a whole cycle at nearly every allocation, and the array is freed at each of
-- those in turn. Every expression is 1 where it reads the right memory.
local script = [=[
local tune_collector = require "spec.collector"
local Pair = cuda.struct { { "at", "int2" }, { "rest", "int", 1100 } }
local makers = {}
function makers.m()
  return cuda.ones({ 3, 2 }, "int32")
end
function makers.p()
  local p = cuda.zeros(2, Pair)
  p:field("at"):assign(1)
  return p
end

for expression in ([[
m:transpose():copy()[2][3]
m:transpose():reshape(6)[6]
m:assign({ 1, 1 }):reinterpret("uint32")[1][1]
m:slice({}, 2):tobytes():byte(9)
m and tonumber(tostring(m):match "%d$" or error "freed")
m and cuda.npy.save("a.npy", m:transpose()) or cuda.npy.load("a.npy")[2][3]
p[2].at.y
p:totable()[2].at[2]
p and cuda.array({ p[1] }, Pair):assign(p[2])[1].at.x
]]):gmatch "[^\n]+" do
  local name = expression:sub(1, 1)
  local call = load(("local cuda, Pair, %s = ...; return %s"):format(name, expression))
  assert(call(cuda, Pair, makers[name]()) == 1, expression)
  tune_collector("incremental", 1, 1000, 30)
  local refusals = 0
  for delay = 1, 25 do
    local a, left, countdown = makers[name](), delay, {}
    function countdown.__gc()
      left = left - 1
      if left > 0 then
        setmetatable({}, countdown)
      elseif left == 0 then
        a:free()
        cuda.zeros(6, "int32")
      end
    end
    collectgarbage()
    setmetatable({}, countdown)
    local ok, result = pcall(call, cuda, Pair, a)
    left = -1
    assert(result == 1 or not ok and result:find "freed", result)
    refusals = refusals + (ok and 0 or 1)
  end
  tune_collector("incremental", 200, 100, 13)
  print(refusals > 0, expression)
end]=]

describe("an array that a finalizer frees in the middle of a call", function()
  it("gives the right result or an error", function()
    local printed = support.output(script, { cwd = support.folder() })
    assert.equal(9, select(2, printed:gsub("true\t", "")), printed)
  end)
end)
