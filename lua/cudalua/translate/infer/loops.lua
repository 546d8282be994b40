-- Stage 3, types: the tests of Lua's numeric `for`, which never overflows.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local mixed = require "cudalua.translate.infer.mixed"
local values = require "cudalua.translate.infer.values"

local compare, select = mixed.compare, arithmetic.select

local loops = {}

-- Gives `emit(true)` for a positive step and `emit(false)` otherwise. Unless the sign is a
-- constant, both are emitted and the kernel selects one.
local function by_direction(b, step, emit)
  local rises = compare(b, "lt", values.ZERO, step)
  if values.is_constant(rises) then
    return emit(rises.value)
  end
  return select(b, rises, emit(true), emit(false))
end

-- A float limit is rounded towards the start and clipped to the integers.
local function integer_limit(b, limit, step)
  if limit.type == "integer" then
    return limit
  end
  return by_direction(b, step, function(rises)
    local op = rises and "floor" or "ceil"
    local known = values.is_constant(limit) and math.tointeger(math[op](limit.value))
    return known and values.constant(known)
      or arithmetic.unless_integer(b, limit, b:op("clip", "integer", b:op(op, limit.type, limit)))
  end)
end

---@return table runs whether the body runs at all
---@return fun(): table, table enter gives the first index and the loop's state, if the body runs
function loops.start(b, start, limit, step)
  start = arithmetic.number(b, start, "start a 'for' loop at")
  limit = arithmetic.number(b, limit, "end a 'for' loop at")
  step = arithmetic.number(b, step, "step a 'for' loop by")
  b:check(arithmetic.is_nonzero(b, step), "'for' step is zero")
  local counts = start.type == "integer" and step.type == "integer"
  if not counts and not (values.whole(start) and values.whole(step)) then
    start, limit, step = table.unpack((arithmetic.unify(b, { start, limit, step })))
    start = mixed.as_float(b, start)
  end
  -- `a <= b` and `not (b < a)` differ only for a NaN limit. Each case uses the test that Lua does.
  local runs = by_direction(b, step, function(rises)
    local low, high = rises and start or limit, rises and limit or start
    return (rises and counts or limit.type == "integer") and compare(b, "le", low, high)
      or arithmetic.negate(b, compare(b, "lt", high, low))
  end)
  return runs,
    function()
      local last = counts and integer_limit(b, limit, step) or limit
      local state = { limit = last, step = step, left = values.ZERO }
      if counts and not values.is_constant(step) then
        state.left = b:add { op = "turns", type = "integer", start, step, last }
      end
      return start, b:new_table(state)
    end
end

---A loop whose step is not a constant counts the iterations `left`, so that NVRTC can unroll it.
---@param is_unrolled boolean? constants are worked out now
---@return table continues
---@return fun(): table advance gives the next index, on the path that continues
function loops.step(b, index, state, is_unrolled)
  local fields = b:contents(state).fields
  local limit, step, left = fields.limit, fields.step, fields.left
  if is_unrolled or values.common_type { index, limit, step } ~= "integer" then
    local following = mixed.binary(b, "add", index, step)
    local continues = by_direction(b, step, function(rises)
      return rises and compare(b, "le", following, limit) or compare(b, "le", limit, following)
    end)
    return continues, function()
      return following
    end
  end
  local function advance()
    if not values.is_constant(step) then
      b:write_field(state, "left", b:add { op = "count_down", type = "integer", left })
    end
    return b:add { op = "advance", type = "integer", index, step, limit }
  end
  if values.is_constant(step) then
    return b:add { op = "continues", type = "boolean", index, step, limit }, advance
  end
  return arithmetic.is_nonzero(b, left), advance
end

return loops
