-- Tables and closures become plain variables in a kernel, which is exact only while it is known
-- which of them are the same one. CUDALUA_TEST_FUNCTIONS=n runs n random functions.
local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

local COUNT = tonumber((os.getenv "CUDALUA_TEST_FUNCTIONS" or "24"):match "%d+$")

-- T is a table's variable, V a number, C a condition, and S more statements.
local STATEMENTS = {
  "T = { v = V, inner = { V, V } }",
  "T = { v = V, inner = T.inner }",
  "T = T",
  "p, q = q, p",
  "T.v = V",
  "T.v = T.v + V",
  "T.inner[x % 2 + 1] = V",
  "T.inner = { V, V }",
  "T = ({ p, q })[x % 2 + 1]",
  "found = T",
  "found = nil",
  "if found then total = total + found.v end",
  "total = total * 3 + V",
  "count = counter(V)",
  "total = total + count()",
  "if C then S end",
  "if C then S else S end",
  "for _ = 1, x % 3 do S end",
}
local WORDS = {
  T = { "p", "q", "r" },
  V = { "x", "7", "total % 11", "T.v", "T.inner[1]", "T.inner[x // 2 % 2 + 1]" },
  C = { "x & 1 == 0", "x & 2 == 0", "x > 8", "T.v % 2 == 0" },
}

local FRAME = [[
local function counter(n) return function() n = n + 1 return n end end
return function(x)
  local p, q, r = { v = 1, inner = { 2, 3 } }, { v = 4, inner = { 5, x } }, { v = x, inner = { 8, 9 } }
  local total, count, found = 0, counter(x), nil
  %s
  return total + p.v * 5 + q.v * 25 + r.v * 125 + p.inner[1] * 7 + q.inner[2] * 49 + count()
end]]

local function expand(form, random, depth)
  return (
    form:gsub("%u", function(mark)
      local choices = mark == "S" and STATEMENTS or WORDS[mark]
      local most = mark == "S" and depth == 0 and #choices - 3 or #choices
      local parts = support.list(mark == "S" and random(2) or 1, function()
        local is_compound = mark == "S" and depth > 0 and random() < 0.4
        return expand(
          choices[random(is_compound and most - 2 or 1, most)],
          random,
          depth - (mark == "S" and 1 or 0)
        )
      end)
      return table.concat(parts, "; ")
    end)
  )
end

describe("random functions that share and swap tables", function()
  it("give plain Lua's results, or are refused", function()
    local inputs, compiled = cuda.range(0, 15):totable(), 0
    for seed = 1, COUNT do
      local source = FRAME:format(expand("S; S; S", support.random(seed * 31), 2))
      local ok, problem = pcall(kernels.agree, load(source)(), inputs, "int64")
      compiled = compiled + (ok and 1 or 0)
      local message = type(problem) == "table" and problem.message or problem
      local is_refused = not ok
        and (message:find "may or may not be" or message:find "widen a choice")
      assert(ok or is_refused, ("seed %d: %s\n%s"):format(seed, message, source))
    end
    assert(compiled >= COUNT * 3 // 4, compiled)
  end)
end)
