-- Stage 3, types: math.random, as one sequence for each thread.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local values = require "cudalua.translate.infer.values"

local random = {}

-- Adds the generator's parameters. Stage 5 uses them to declare lua_random at the function's start.
local function require_generator(b)
  b.generator = b.generator
    or values.map({ "seed", "sequence", "replay" }, function(role)
      local parameter = b.inputs:supplied(role, "random_" .. role, math.maxinteger)
      parameter.low = math.mininteger
      return parameter
    end)
end

---math.random with the integers that it was given.
function random.draw(b, low, high)
  require_generator(b)
  if not low then
    return b:effect("number", "lua_random_float(lua_random)")
  elseif not high and low.value == 0 then
    return b:effect("integer", "(long long)lua_random_bits(lua_random)")
  elseif not high then
    low, high = values.ONE, low
  end
  b:check(arithmetic.compare(b, "le", low, high), "bad argument to 'random' (interval is empty)")
  return b:add { op = "random", type = "integer", effect = true, low, high }
end

return random
