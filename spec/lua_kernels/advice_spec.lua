-- Each piece of Lua that a kernel cannot run is refused at its line, and the advice works.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"

-- Each paragraph has the refused code, the advice, and code that follows the advice and leaves 7 in
-- x[1]. x[2] is 3.
local TEXT = [=[
x[1] = #('n' .. x[2])
can only go to print, error or assert
assert(x[2] == 3, 'n' .. x[2]) x[1] = 7

x[1] = '4' + x[2]
compared, used as a key, or printed
x[1] = ({ ['4'] = 4 })['4'] + x[2]

x[1] = ('a'):byte()
use the others outside the kernel
x[1] = outside.byte - 90

print(('%q'):format(x[2]))
use %d, %g, %f or %s
assert(x[2], ('%g'):format(x[2])) x[1] = 7

error(('%5s'):format(x[2] / 2))
use %5g
assert(x[2], ('%5g'):format(x[2] / 2)) x[1] = 7

local n = x[2] error(n .. n .. n .. n .. n)
print the others before it
local n = x[2] if n < 0 then print(n) error(n .. n .. n .. n) end x[1] = 7

local t = { 7 } while 11 * x[2] > #t do table.insert(t, 1) end
fill it first
local t = {} for i = 1, 40 do t[i] = nil end while 11 * x[2] > #t do table.insert(t, 1) end x[1] =
  #t - 26

local t = {} for i = 1, 100 * x[2] do t[i] = i end
use cuda.local_array
local t = cuda.local_array(300, 'int32') for i = 1, 100 * x[2] do t[i] = i end x[1] = t[7]

local t = { 1, 2 } table.insert(t, 1, 7)
move the elements in a loop
local t = { 1, 2 } for i = #t, 1, -1 do t[i + 1] = t[i] end t[1] = 7 x[1] = t[1]

local t = { 1, 7 } table.remove(t, 1)
move the others in a loop
local t = { 1, 7 } for i = 2, #t do t[i - 1] = t[i] end table.remove(t) x[1] = t[#t]

for _, v in pairs(outside.list[x[2]]) do end
over a list of the keys
for _, k in ipairs { 'v' } do x[1] = outside.list[x[2]][k] + 4 end

x[1] = next { 7 }
use pairs
for _, v in pairs { 7 } do x[1] = v end

for _, v in ipairs(setmetatable({ 3 }, { __index = { 0, 4 } })) do end
copy its elements
for _, v in ipairs { 3, 4 } do x[1] = x[1] + v end

for _, v in ipairs(setmetatable({}, { __index = math.max })) do end
use a numeric `for`
local t = setmetatable({}, { __index = function(_, i) return i end }) for i = x[2], 4 do x[1] =
  x[1] + t[i] end

local function f(n, out) if n > 0 then local r = {} f(n - 1, r) out.v = r.v + 2 else out.v = 1 end
  end f(x[2], {})
make a new table, and assign or return that
local function f(n) return { v = n > 0 and f(n - 1).v + 2 or 1 } end x[1] = f(x[2]).v

local list for i = 1, x[2] do list = { i, list } end x[1] = list[1]
keep an index instead
local items, last = { 0, 0, 0 }, 0 for i = 1, x[2] do items[i], last = i, i end x[1] = items[last]
  + 4

local function f(t) return x[2] > 0 and f { t } end f {}
tables of the same structure
local function f(t) return t[1] < 7 and f { t[1] + 1 } or t[1] end x[1] = f { x[2] }

local function f(n) local a = cuda.local_array(2) a[1] = n return n > 0 and f(n - 1) + a[1] or 1
  end x[1] = f(x[2])
use a table
local function f(n) local a = { n } return n > 0 and f(n - 1) + a[1] or 1 end x[1] = f(x[2])

local function f(n) local old = m[1] if n > 0 then m[1] = { n, n } f(n - 1) end x[1] = old[1] end
  f(x[2])
copy the fields that are needed before the call
local function f(n) local old = m[1][1] if n > 0 then m[1] = { n, n } f(n - 1) end x[1] = old end
  m[1][1] = 7 f(x[2])

setmetatable(outside, {})
call setmetatable before the kernel
x[1] = outside.object.seven

outside.__index = outside
set it once, outside the kernel
outside.Class.__index = outside.Class x[1] = setmetatable({}, outside.Class).seven

outside.list[x[2]].v = 7
write the result to an array
x[1] = outside.list[x[2]].v + 4

x[1] = outside.list[x[2]].name == 'a' and 1 or 0
use a number
x[1] = outside.list[x[2]].v == 3 and 7 or 0

m[1] = m[2]
assign its elements in a loop
for j = 1, #m[2] do m[1][j] = m[2][j] end x[1] = m[1][2]

m[1] = 7
index it down to a number
m[1][1] = 7 x[1] = m[1][1]

local old = m[1] m[1] = { 1, 2 } old[1] = 7
index the array again
m[1] = { 1, 2 } m[1][1] = 7 x[1] = m[1][1]

x[1] = m[1] == m[2] and 1 or 0
compare indices or fields
x[1] = m[2][2] == x[2] + 4 and 7 or 0

coroutine.wrap(function() x[1] = 7 end)()
use a loop
for i = 1, 7 do x[1] = i end

local c <close> = nil
use a plain local
local c = 7 x[1] = c

total = 7
use a local
local total = 7 x[1] = total
]=]

local CASES = {}
for refused, advice, advised in TEXT:gsub("\n  ", " "):gmatch "([^\n]+)\n([^\n]+)\n([^\n]+)" do
  CASES[#CASES + 1] = { refused, advice, advised }
end

local function arguments(length)
  local Class, list = { seven = 7 }, {}
  Class.__index = Class
  for i = 1, length do
    list[i] = { name = "ball " .. i, v = i }
  end
  local outside =
    { byte = ("a"):byte(), Class = Class, object = setmetatable({}, Class), list = list }
  return { cuda.array({ 0, 3 }, "int32"), cuda.array({ { 0, 0 }, { 0, 7 } }, "int32"), outside }
end

describe("what is outside the subset", function()
  for _, case in ipairs(CASES) do
    it("is refused: " .. case[1], function()
      local given = arguments(case[1]:find "name" and 300 or 3)
      kernels.fails(kernels.of("x, m, outside", case[1]), given, "user.lua:2: ", case[2])
    end)
  end

  it("runs once it is written as the error advises", function()
    local lines = {}
    for i, case in ipairs(CASES) do
      lines[i] = ("x[1] = 0 do %s end results[%d] = x[1]"):format(case[3], i)
    end
    local results = cuda.zeros(#CASES, "int32")
    kernels.of("results, x, m, outside", table.concat(lines, "\n"))(
      results,
      table.unpack(arguments(300))
    )
    for i, result in ipairs(results:totable()) do
      assert.equal(7, result, CASES[i][3])
    end
  end)
end)
