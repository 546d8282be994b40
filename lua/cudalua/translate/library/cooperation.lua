-- Stage 3, types: cuda.syncthreads, and the functions of a warp and of a block.
--
-- Threads that wait at different calls would hang, or mix their values. So each call has a number,
-- and the threads compare their numbers: first within each warp, then among the warps.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local complex = require "cudalua.translate.library.complex"
local device = require "cudalua.translate.library.device"
local dtypes = require "cudalua.translate.infer.dtypes"
local standard = require "cudalua.translate.library.standard"
local values = require "cudalua.translate.infer.values"
local vector = require "cudalua.translate.library.vector"
local views = require "cudalua.translate.infer.views"

local POST_BYTES = 32 * 16 -- of lua_posts, in lua_threads.cuh

local DISAGREEMENT = "threads of one %s wait at different calls, one of them this cuda.%s; every "
  .. "thread that has not returned must make the same calls, so move it out of the `if` or the loop"

-- What the whole kernel uses is kept as if it were decided about an input.
local KERNEL = { path = "the kernel" }

local cooperation = { functions = {}, warp = {}, block = {} }

local function agree(b, op, group, name)
  if b.options.bounds then
    b:check(b:add { op = op, type = "boolean", detail = b.calls }, DISAGREEMENT:format(group, name))
  end
end

-- Starts a call of a warp's or a block's function. cuda.syncthreads is checked only in kernels
-- that have those, so the first one starts the translation again.
local function begin(b, group, name, arguments, count)
  name = group .. "." .. name
  device.cooperate(b, name)
  if #arguments > count then
    values.refuse("cuda.%s takes %s, got %d", name, values.counted(count, "value"), #arguments)
  end
  for _, used in ipairs { "warp", group } do
    if not b.inputs:decided(KERNEL, used) then
      b.inputs:decide(KERNEL, used)
    end
  end
  b.calls = (b.calls or 0) + 1
  agree(b, "warp_agrees", "warp", name)
  return "cuda." .. name
end

function cooperation.functions.syncthreads(b)
  device.cooperate(b, "syncthreads")
  b.calls = (b.calls or 0) + 1
  if b.inputs:decided(KERNEL, "warp") then
    agree(b, "warp_agrees", "warp", "syncthreads")
  end
  if b.options.bounds and b.inputs:decided(KERNEL, "block") then
    agree(b, "barrier_agrees", "block", "syncthreads")
  else
    b:op "syncthreads"
  end
end

-- Puts each number of a value through `exchange`.
local function by_number(b, value, name, op, exchange)
  local is_ordered = op == "min" or op == "max"
  local function of_real(number)
    number = standard.numbers(b, { number }, name, 1)[1]
    local passed, hidden = arithmetic.unify(b, { number })[1], values.hidden_integer(number)
    if hidden then
      local is_exact = b:op("eq", "boolean", hidden.value, passed)
      local message = name .. " would round {1}, as that value is a float on other paths"
      b:check(
        arithmetic.select(b, hidden.when, is_exact, values.TRUE),
        message .. "; keep integers in a variable of their own",
        hidden.value
      )
    end
    return exchange(passed)
  end
  return vector.by_component(b, value or values.NIL, function(component)
    return is_ordered and of_real(component) or complex.by_part(b, component, of_real)
  end, op:find "sum")
end

for op in ("shuffle shuffle_down shuffle_up shuffle_xor"):gmatch "[^ ]+" do
  cooperation.warp[op] = function(b, arguments)
    local name = begin(b, "warp", op, arguments, 2)
    local value, lane =
      arguments[1] or values.NIL, standard.integers(b, { arguments[2] }, name, 1)[1]
    if b.options.bounds then
      local within = b:add { op = "fits", type = "boolean", into = { low = 0, high = 31 }, lane }
      b:check(within, name .. ": lanes run from 0 to 31, got {1}", lane)
    end
    local function shuffle(scalar)
      return b:op(op, scalar.type, scalar, lane)
    end
    return value.type == "boolean" and shuffle(value) or by_number(b, value, name, op, shuffle)
  end
end

local function ballot(b, name, arguments, negates)
  begin(b, "warp", name, arguments, 1)
  local vote = arithmetic.truth(b, arguments[1] or values.NIL)
  vote = negates and arithmetic.negate(b, vote) or vote
  return views.typed(b:op("ballot", nil, vote), dtypes.SCALARS.uint32)
end

function cooperation.warp.ballot(b, arguments)
  return ballot(b, "ballot", arguments)
end

function cooperation.warp.any(b, arguments)
  return arithmetic.is_nonzero(b, ballot(b, "any", arguments))
end

function cooperation.warp.all(b, arguments)
  return arithmetic.compare(b, "eq", ballot(b, "all", arguments, true), values.ZERO)
end

for _, fold in ipairs { "sum", "min", "max" } do
  cooperation.warp[fold] = function(b, arguments)
    return by_number(b, arguments[1], begin(b, "warp", fold, arguments, 1), fold, function(number)
      return b:op("warp_" .. fold, number.type, number)
    end)
  end
end

for _, fold in ipairs { "sum", "min", "max", "cumsum" } do
  cooperation.block[fold] = function(b, arguments)
    local name = begin(b, "block", fold, arguments, 1)
    device.reserve(b, "shared", b.has_posts and 0 or POST_BYTES)
    b.has_posts = true
    return by_number(b, arguments[1], name, fold, function(number)
      local result = b:add { op = "block_" .. fold, type = number.type, detail = b.calls, number }
      agree(b, "block_agrees", "block", "block." .. fold)
      return result
    end)
  end
end

return cooperation
