-- Stage 3, types: interprets the bytecode on abstract values, and emits typed operations as it
-- goes.
--
-- Every call is inlined, unless it is recursive. The pass is repeated until the types at each
-- loop's header cover those on its back edges; see join.lua.

local Builder = require "cudalua.translate.infer.builder"
local Frame = require "cudalua.translate.infer.frame"
local Inputs = require "cudalua.translate.infer.inputs"
local STEPS = require "cudalua.translate.infer.steps"
local choices = require "cudalua.translate.infer.choices"
local device = require "cudalua.translate.library.device"
local dispatch = require "cudalua.translate.infer.dispatch"
local flow = require "cudalua.translate.flow"
local metatables = require "cudalua.translate.infer.metatables"
local recursion = require "cudalua.translate.infer.recursion"
local values = require "cudalua.translate.infer.values"

local refuse = values.refuse

local MAX_STEPS = 50000
local MAX_DEPTH = 40
local MAX_PASSES = 200

local function run_stretch(b, frame, stretch)
  local code = frame.proto.code
  for pc = stretch.first, stretch.last do
    local instruction = code[pc]
    b.steps, b.place, b.pc = b.steps + 1, frame:place(instruction), pc
    if b.steps > MAX_STEPS then
      refuse(
        "with its calls inlined, this kernel is over the limit of %d instructions; use loops",
        MAX_STEPS
      )
    end
    frame:name_locals(pc, pc == stretch.first and stretch.entries > 1)
    STEPS[instruction.op](b, frame, instruction, frame:operands(instruction), pc)
    if not b.block then
      return
    end
  end
  frame:jump(code[stretch.last].to or stretch.last + 1)
end

-- Runs a step, and records a refusal instead of raising it. Only that path ends, because a later
-- pass may give the value another type, which can be translated. After a test of a tag, a path may
-- be for a kind of value that never comes, so there a wrong type fails only if it is reached.
local function attempt(b, step, ...)
  local ok, problem = pcall(step, b, ...)
  if ok or problem == values.STOPPED then
    return
  elseif type(problem) ~= "table" or not problem.refusal then
    error(problem, 0)
  elseif problem.is_type_error and b.tests_tags then
    return dispatch.fail(b, problem)
  end
  -- A wrong type may be only the result of another refusal, such as that of a write.
  if not b.refusal or b.refusal.is_type_error and not problem.is_type_error then
    b.refusal =
      { message = problem.refusal, place = b.place, is_type_error = problem.is_type_error }
  end
  b.block = nil
end

local function inline(b, fn, arguments, site, signature)
  if b.frame and b.frame.depth >= MAX_DEPTH then
    refuse(
      "calls in a kernel can nest %d deep; a function that calls itself can go deeper if it is "
        .. "given tables of the same structure every time",
      MAX_DEPTH
    )
  end
  fn.proto.flow = fn.proto.flow or flow.analyse(fn.proto)
  local place, memory, frame = b.place, b.memory, Frame.new(b, fn, arguments, site, signature)
  b.frame, b.memory, b.top, b.pc = frame, frame.memory, frame.first + fn.proto.registers, 0
  if signature then
    recursion.begin(b, frame)
  end
  frame:jump(1)
  for stretch in Frame.enter_next, frame do
    attempt(b, run_stretch, frame, stretch)
  end
  b.frame, b.memory, b.top, b.pc, b.place = frame.caller, memory, frame.base, frame.called_at, place
  frame.exit:enter(b)
  if frame.is_called_again then
    recursion.finish(b, frame)
  end
  b.state.slots[frame.base] = nil
  return frame.exit:take(b)
end

local CALLS = {}

---Calls any value and gives its results. If it never returns, the path stops.
---@param site cudalua.translate.Site?
local function call(b, fn, arguments, site)
  site = site or {}
  if fn.call then
    local results = { fn.call(b, arguments, site) }
    return b.block and results or values.stop()
  elseif CALLS[fn.kind] then
    return CALLS[fn.kind](b, fn, arguments, site)
  end
  local handler = metatables.event(b, fn, "__call") or values.cannot("call", fn)
  return call(b, handler, { fn, table.unpack(arguments) }, site)
end

CALLS["function"] = function(b, fn, arguments, site)
  local frame, signature = recursion.find(b, fn, arguments)
  if frame then
    return recursion.call(b, frame, fn, arguments, site)
  end
  return inline(b, fn, arguments, site, signature)
end

function CALLS.choice(b, choice, arguments, site)
  return dispatch.branch(b, choice, function(fn, when)
    local narrowed = values.map(arguments, function(argument)
      return choices.given(argument, when)
    end)
    return call(b, fn, narrowed, site)
  end)
end

function CALLS.texture(b, texture, arguments)
  return { device.sample(b, texture, arguments) }
end

function CALLS.foreign(_, fn)
  refuse(
    "%s cannot run on a GPU; a kernel can call Lua functions, math.*, print, assert, "
      .. "and cuda's elementwise and device functions",
    values.describe(fn)
  )
end

local function one_pass(inputs, job, memory)
  local b = Builder.new(inputs, job.options, memory, call)
  attempt(b, function()
    local fn = inputs:root(b, job.index or 0, job.fn)
    if not fn.proto then
      refuse("needs a function of your own, got %s; wrap it: function(x) return f(x) end", fn.name)
    end
    b.place = { source = fn.proto.source, line = fn.proto.source and fn.proto.line }
    b.defined_at = b.place
    local results = call(b, fn, job.arguments(b, fn.proto))
    b.tests_tags = false
    job.finish(b, results)
  end)
  return b
end

-- The refused code may be on a path that a boolean input rules out. So the translation is retried
-- with those booleans as constants.
local function pin_switches(b)
  for _, input in ipairs(b.refusal and not b.inputs.outdated and b.switches or {}) do
    b.inputs:decide(input, "pinned")
  end
end

---@class cudalua.translate.Job
---@field fn function a Lua function
---@field index integer? 1 for the combiner of a reduction
---@field options table see the builder
---@field arguments fun(b: cudalua.translate.Builder, proto: cudalua.translate.Prototype): table[]
---@field finish fun(b: cudalua.translate.Builder, results: table[])

local evaluate = {}

---Runs passes until the types settle, and gives the builder of the last one. Its `refusal` is set
---if the function cannot run on a GPU.
---@param inputs cudalua.translate.Inputs
---@param job cudalua.translate.Job
---@return cudalua.translate.Builder
function evaluate.run(inputs, job)
  local memory, b = {}, nil
  for _ = 1, MAX_PASSES do
    b = one_pass(inputs, job, memory)
    if inputs.outdated or not b.unstable or b.steps > MAX_STEPS then
      pin_switches(b)
      return b
    elseif b.diverges then
      break
    end
  end
  local message = "the types here do not settle; do not nest tables, lengthen strings or widen a "
    .. "choice among tables at every turn or call (keep an index instead), and split a kernel with "
    .. "hundreds of `while` loops"
  b.refusal = b:keeps_tables_apart() or { message = message, place = b.unstable }
  return b
end

---Repeats `translate` until it changes no decision about its inputs, and gives its results.
---@param translate fun(inputs: cudalua.translate.Inputs): table, table?
---@return cudalua.translate.Builder, cudalua.translate.Builder?
function evaluate.until_decided(translate)
  local inputs = Inputs.new {}
  local first, second = translate(inputs)
  while inputs.outdated do
    inputs = Inputs.new(inputs.decisions)
    first, second = translate(inputs)
  end
  return first, second
end

return evaluate
