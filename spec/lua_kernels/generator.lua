-- Writes random Lua functions of (a, b, c, d, x, y, list, cells), where a to d are integers, x and
-- y floats, and cells three structs. Each gives an integer and a float. Only exact operations
-- appear, so a kernel must give the very same bits. Even seeds also use the words of objects.lua.
local objects = require "spec.lua_kernels.objects"
local support = require "spec.support"

-- In a form, I, F, N and B stand for an integer, a float, either, and a boolean; L for a short loop
-- bound; K for an index of a table of three; U for an integer that cannot be zero.
-- stylua: ignore
local FORMS = {
  I = {
    "I + I", "I - I", "I * I", "I // U", "I % U", "I & I", "I | I", "I ~ I", "~I", "- I", "I << I",
    "I >> I", "I << L", "I >> L", "I & 255", "I % 7", "I // 3", "I + 1", "I - 1", "I // -2",
    "I % -5", "I << 31", "math.abs(I)", "math.min(I, I)", "math.max(I, I, I)", "math.fmod(I, U)",
    "math.floor(tame(F))", "math.ceil(tame(F))", "math.tointeger(F) or I", "B and I or I",
    "whole[K]", "point.count", "pick(B, I, I)", "list[I % #list + 1]", "#list", "select(2, I, I)",
    "captured", "settings.step", "bump(I)", "I and I", "cuda.int8(I)", "cuda.uint16(N)",
    "cuda.int32(N)", "cuda.uint32(N)", "cuda.int64(F)", "math.floor(I)",
  },
  F = {
    "F + N", "N - F", "F * N", "N / N", "F // N", "N // F", "F % N", "N % F", "- F", "N ^ 2",
    "math.abs(F)", "math.sqrt(N)", "math.min(F, F)", "math.max(F, F)", "math.fmod(F, N)",
    "select(2, math.modf(F))", "math.floor(F) + 0.0", "math.modf(tame(F)) * 0.5 + 0.0",
    "B and F or F", "real[K]", "point.weight", "pick(B, F, F)", "I * 0.5", "cuda.float64(I)",
    "settings.scale", "math.deg(F)", "cuda.minimum(F, F)", "cuda.round(F)", "cuda.sign(F)",
  },
  B = {
    "N < N", "N <= N", "N > N", "N >= N", "N == N", "N ~= N", "I < I", "I >= L", "I == L", "not B",
    "B and B", "B or B", "B == B", "not I", "math.ult(I, I)", "F ~= F", "(B and N) == false",
    "(B or nil) ~= nil",
  },
  U = { "I | 1", "I % 9 + 1", "I | 1", "- (I & 3) - 1" },
  L = { "I % 5", "I & 3", "I % 7 - 3" },
  K = { "I % 3 + 1" },
}

-- stylua: ignore
local LEAVES = {
  I = {
    "0", "1", "2", "-1", "7", "-13", "64", "255", "1000003", "0x3fffffff", "0x7fffffff",
    "-0x80000000", "0xffffffff", "9007199254740993", "math.maxinteger", "math.mininteger",
  },
  F = {
    "0.0", "-0.0", "1.0", "0.1", "-2.5", "3.0", "1e-310", "1e300", "2^53", "2^63", "-2^63",
    "math.huge", "math.pi",
  },
  B = { "true", "false" },
  U = { "3", "-1", "-7", "256" },
  L = { "0", "1", "3", "-2" },
  K = { "1", "2", "3" },
}

-- $i, $f and $b are variables to assign, $n a new name, $. a block, $@ a loop's body and $! a
-- function's. After $I or $F, the new name is an integer or a float in that block.
-- stylua: ignore
local STATEMENTS = {
  "$i = I", "$i = I", "$f = F", "$f = F", "$b = B", "$i = $i + I", "i1, i2 = i2, i1",
  "f1, i1, f2 = f2, I, f1", "$i, $f = both(I, F)", "whole[K] = I", "real[K] = F",
  "point.count, point.weight = I, F", "point = { count = I, weight = F }",
  "if B then return I, F end", "if I % 64 == 5 then $i = I // I end",
  "if I % 64 == 6 then $i = list[I % 9] + 0 end",
}

-- stylua: ignore
local COMPOUNDS = {
  "if B then\n$.end", "if B then\n$.else\n$.end", "if B then\n$.elseif B then\n$.else\n$.end",
  "do local $n = I\n$I$.end", "do local $n = F\n$F$.end",
  "for $n = L, L do\n$I$@end", "for $n = L, L, -1 do\n$I$@end", "for $n = L, L + 4, U do\n$I$@end",
  "for $n = 1, L + 0.5 do\n$I$@end", "for $n = L * 0.5, L, 0.75 do\n$F$@end",
  "for $n = math.maxinteger - 2, math.huge, L % 2 + 1 do\n$I$@end",
  "for $n = math.mininteger + 3, math.mininteger, -2 do\n$I$@end",
  "for $n = 2, #list - 1 do $i = $i ~ list[$n - 1] + list[$n + 1]\n$I$@end",
  "for $n = L, L do i1 = i1 + list[$n + I % 4] end",
  "for $n = L + 3, L, -1 do $f = $f + list[7 - $n * L] * list[c % 8] end",
  "for $n = 1, I % 9 do if $n > L then i2 = i2 ~ list[$n] end i1 = i1 // U + list[$n - d % 2] end",
  "for _, $n in ipairs(list) do\n$I$@end",
  "do local $n = 0 while $n < L and B do $n = $n + 1\n$I$@end end",
  "do local $n = I & 63 repeat $n = $n // 4\n$I$@until $n == 0 or B end",
  "do local $n = 0 ::$n_top:: $n = $n + 1 do\n$I$.end \z
    if $n < 3 and B then goto $n_top end end",
  "do local $n = 0 if B then goto $n_b end ::$n_a:: do\n$I$.end \z
    ::$n_b:: $n = $n + 1 if $n < 3 then goto $n_a end end",
  "do if B then goto $n_end end do\n$.end ::$n_end:: end",
  "for $n = 1, 3 do if B then goto $n_next end do\n$I$@end ::$n_next:: end",
}

local FRAME = [[
local cuda = ...
local captured, settings = 12345, { step = -3, scale = 0.375 }
local function tame(v) return v == v and math.max(-1e15, math.min(1e15, v)) or 0.0 end
local function pick(condition, yes, no) if condition then return yes end return no end
local function both(...) return ... end
$outside
return function(a, b, c, d, x, y, list, cells)
local i1, i2, f1, f2, b1, calls = a, c, x, 0.5, false, 0
local whole, real, point = { 1, b, 3 }, { y, 2.0, x }, { count = d, weight = y }
local function bump(v) calls = calls + 1 return v + calls end
$inside
$body
return i1 ~ i2 * 3 ~ whole[1] + whole[2] - whole[3] ~ point.count ~ calls << 8 ~ (b1 and 1 or 0),
  i2 % 4 == 0 and f1 or i2 % 4 == 1 and f2 or i2 % 4 == 2 and point.weight or real[a % 3 + 1]
end]]

local ASSIGNED = { i = { "i1", "i2" }, f = { "f1", "f2" }, b = { "b1" } }

local Writer = {}
Writer.__index = Writer

function Writer:one_of(list)
  return list[self.random(#list)]
end

-- One of the usual forms, or one of those for objects.
function Writer:form(usual, special)
  local is_special = self.objects and special and (not usual or self.random() < 0.5)
  return self:one_of(is_special and special or usual)
end

function Writer:expand(form, depth)
  return (
    form:gsub("%f[%w_$][IFNBULKMVSTG]%f[^%w_]", function(kind)
      return self:expression(kind == "N" and self:form({ "I", "F" }, { "M" }) or kind, depth)
    end)
  )
end

function Writer:expression(kind, depth)
  if depth > 0 and self.random() < 0.75 then
    return "(" .. self:expand(self:form(FORMS[kind], objects.FORMS[kind]), depth - 1) .. ")"
  end
  local variables = self.random() < 0.7 and self.variables[kind]
  return "(" .. self:one_of(variables or LEAVES[kind] or objects.LEAVES[kind]) .. ")"
end

function Writer:statement(depth, in_loop)
  if in_loop and self.random() < 0.1 then
    return self:expand("if B then break end", 2)
  end
  self.names = self.names + 1
  local name, declared = "v" .. self.names, {}
  local form = depth > 0 and self.random() < 0.45 and self:form(COMPOUNDS, objects.COMPOUNDS)
    or self:form(STATEMENTS, objects.STATEMENTS)
  local text = self:expand(form, 2):gsub("%$(.)", function(mark)
    if mark == "I" or mark == "F" then
      declared = self.variables[mark]
      table.insert(declared, name)
      return ""
    elseif mark == "." or mark == "@" or mark == "!" then
      local block = self:block(depth - 1, mark == "@" or mark == "." and in_loop, self.random(3))
      return mark == "!" and (block:gsub("then return %(", "then i1, f1 = (")) or block
    end
    return mark == "n" and name or self:one_of(ASSIGNED[mark] or objects.ASSIGNED[mark])
  end)
  table.remove(declared)
  return text
end

function Writer:block(depth, in_loop, length)
  return table.concat(support.list(length, function()
    return self:statement(depth, in_loop) .. ";\n"
  end))
end

-- Gives the source of a chunk that takes the module and returns the function.
return function(seed)
  local writer = setmetatable({ random = support.random(seed * 7919), names = 0 }, Writer)
  writer.objects = seed % 2 == 0
  writer.variables =
    { I = { "a", "b", "c", "d", "i1", "i2" }, F = { "x", "y", "f1", "f2" }, B = { "b1" } }
  local parts = { outside = "", inside = "" }
  if writer.objects then
    parts.outside, parts.inside = objects.OUTSIDE, objects.INSIDE
    parts.body = writer:block(2, false, 5) .. objects.SUMMARY
  else
    parts.body = writer:block(3, false, 6)
  end
  return (FRAME:gsub("%$(%a+)", parts))
end
