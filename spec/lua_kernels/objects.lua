-- More words for generator.lua: records, aliases, metatables, tags and recursion.
--
-- M is a number of either kind, V a vector, S a record of the scene, T a local table that others
-- may alias, and G a tag.
local objects = {}

-- stylua: ignore
objects.FORMS = {
  I = {
    "V.n", "V:sum()", "#V", "V(I)", "S.id", "S.bonus or I", "S:score(I)", "S.at.n", "T.v",
    "T.inner[I % 2 + 1]", "weights[G]", "found and found.v or I", "held.n", "held.pair[I & 1 | 1]",
    "pair[2]", "cells[K].n", "fibonacci(L)", "gcd(I & 255, I & 63)", "shaders[K](I)", "shader(I)",
    "math.tointeger(M) or I", "cuda.int32(M)", "math.type(M) == 'integer' and I or I", "#grown",
    "grown[I % #grown + 1]", "is_even(L) and I or I", "best and best.id or I",
  },
  F = { "V.w", "M + 0.5", "M / M", "S.at.w", "cuda.float64(M)" },
  B = {
    "V == V", "V < V", "G == G", "G ~= 'lamp'", "S == S", "found == nil", "M == M", "M < M",
    "S.bonus == nil", "S.kind == 'wall'", "getmetatable(S) == Lamp",
  },
  M = {
    "B and I or F", "M + M", "M - I", "M * M", "- M", "M // U", "M % U", "math.abs(M)",
    "math.min(M, N)", "math.max(I, F)", "numbers[K]", "S.size", "halve(M, L)", "pick(B, M, I)",
  },
  V = {
    "vec(I, F)", "V + V", "V - 1", "I * V", "V * I", "- V", "B and V or V", "S.at", "walk(V, L)",
    "pick(B, V, V)",
  },
  S = { "scene[I % #scene + 1]", "best or S", "B and S or S", "nearest(I)" },
  T = { "B and T or T", "({ p, q })[I % 2 + 1]", "found or T" },
  G = { "S.kind", "B and G or G", "tags[K]" },
}

objects.LEAVES = {
  M = { "m1", "m1", "m2", "1", "2.5" },
  V = { "u", "u", "origin" },
  S = { "scene[1]", "scene[3]" },
  T = { "p", "q", "r" },
  G = { "tag", "'wall'", "'lamp'" },
}

objects.ASSIGNED = { m = { "m1", "m2" }, t = { "p", "q", "r" } }

-- stylua: ignore
objects.STATEMENTS = {
  "$m = M", "$m = $m + N", "numbers[K] = M", "u = V", "u = u + V", "tag = G", "best = S",
  "best = nil", "$t = T", "$t = { v = I, inner = { I, I } }", "$t = { v = I, inner = T.inner }",
  "p, q = q, p", "do T.v = I end", "$t.inner[I % 2 + 1] = I", "found = T", "found = nil",
  "held = cells[K]", "pair = cells[K].pair", "cells[K] = held", "cells[K].n = I",
  "cells[K] = { n = I, pair = { I, I } }", "cells[K] = cells[K]", "cells[K].pair[2] = I",
  "shader = shaders[K]", "shader = adder(I)", "grown[I % #grown + 1] = I", "$i = I", "$f = F",
  "do local t = {} for k = 1, 3 do if k == 1 or B then t[#t + 1] = I end end grown = t end",
}

-- stylua: ignore
objects.COMPOUNDS = {
  "if B then\n$.else\n$.end", "for $n = 1, L do\n$I$@end",
  "for _, s in ipairs(scene) do if s.id > I % 5 then best = s\n$@end end",
  "do local function visit($n) if $n > 0 then visit($n - 1) i2 = i2 ~ $n\n$I$!end end visit(L) end",
  "do local function visit($n, v) if $n <= 0 then return v end local kept = v + u do\n$I$!end \z
    return visit($n - 1, kept) + kept + visit($n - 2, v) end u = visit(L, V) end",
}

objects.OUTSIDE = [[
local Vec, Wall, Lamp = {}, {}, {}
Vec.__index, Wall.__index, Lamp.__index = Vec, Wall, Lamp
setmetatable(Lamp, Wall)
local function vec(n, w) return setmetatable({ n = n, w = w }, Vec) end
function Vec.__add(a, b) return vec(a.n + b.n, a.w + b.w) end
function Vec.__sub(a, k) return vec(a.n - k, a.w) end
function Vec.__mul(a, b) if type(a) == "number" then return b * a end return vec(a.n * b, a.w * b) end
function Vec.__unm(a) return vec(-a.n, -a.w) end
function Vec.__eq(a, b) return a.n == b.n end
function Vec.__lt(a, b) return a.w < b.w end
function Vec.__len(a) return a.n & 7 end
function Vec.__call(a, k) return a.n ~ k end
function Vec:sum() return self.n + #self end
function Wall:score(k) return self.id * k + self:extra() end
function Wall:extra() return 1 end
function Lamp:extra() return self.power end
local origin, weights = vec(3, 0.25), { wall = 2, lamp = 3, door = 5 }
local scene = {
  setmetatable({ id = 1, kind = "wall", size = 2, at = vec(1, 1.5) }, Wall),
  setmetatable({ id = 2, kind = "lamp", size = 0.5, at = vec(-4, -0.0), power = 60 }, Lamp),
  setmetatable({ id = 3, kind = "door", size = 1 << 60 | 1, at = origin, bonus = 9 }, Wall),
}
local tags, shaders = { "wall", "door", "lamp" }, { math.abs, function(k) return k // 2 end }
local function adder(n) return function(k) return k + n end end
shaders[3] = adder(4)
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
local function gcd(m, n) if n == 0 then return m end return gcd(n, m % n) end
local function halve(v, n) if n <= 0 then return v end return v % 2 == 0 and halve(v // 2, n - 1) + 1 or v / 2 end
local function walk(v, n) return n <= 0 and v or v + walk(v * 2, n - 1) end
local is_odd
local function is_even(n) return n <= 0 or not not is_odd(n - 1) end
function is_odd(n) return n > 0 and is_even(n - 1) end
local function nearest(k)
  local found = scene[1]
  for _, s in ipairs(scene) do if s.id <= k & 3 then found = s end end
  return found
end]]

objects.INSIDE = [[
local m1, m2, numbers, u, tag, best, shader = 0, y, { a, x, 1 }, vec(b, y), "door", nil, math.abs
local p, q, r, found = { v = 1, inner = { 2, 3 } }, { v = a, inner = { 5, b } }, { v = 6, inner = { 8, 9 } }
local held, pair, grown = cells[1], cells[2].pair, { c }]]

-- Brings all of those variables into the results.
objects.SUMMARY = [[
i1 = i1 + u.n * 3 + weights[tag] * 5 + (best and best.id or 0) * 7 + shader(-3) * 11 + grown[#grown] * 13
  + p.v * 17 + q.v * 19 + r.inner[1] * 23 + p.inner[2] * 29 + (found and found.v or 0) * 31 + held.n * 37
  + pair[2] * 41 + cells[d % 3 + 1].n * 43 + cells[c % 3 + 1].pair[2] * 47
for _, m in ipairs { m1, m2, numbers[d % 3 + 1] } do
  if math.type(m) == "integer" then i1 = i1 * 3 + m elseif d & 4 == 0 then f1 = m else f2 = m end
end
point.weight = d & 8 == 0 and u.w or point.weight]]

return objects
