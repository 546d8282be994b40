-- Stage 3, types: interprets the bytecode on abstract values, and emits typed operations as it
-- goes.
--
-- Every call is inlined. The pass is repeated until the types at each loop's header cover those on
-- its back edges; see join.lua.

local Builder = require "cudalua.translate.infer.builder"
local Inputs = require "cudalua.translate.infer.inputs"
local arithmetic = require "cudalua.translate.infer.arithmetic"
local device = require "cudalua.translate.library.device"
local flow = require "cudalua.translate.flow"
local Frame = require "cudalua.translate.infer.frame"
local indexing = require "cudalua.translate.infer.indexing"
local loops = require "cudalua.translate.infer.loops"
local values = require "cudalua.translate.infer.values"

local refuse = values.refuse

local MAX_STEPS = 50000
local MAX_DEPTH = 40
local MAX_PASSES = 200

local call

-- Each takes the builder, the frame, the instruction and its operands.
local STEPS = {}

function STEPS.nothing() end

function STEPS.move(_, frame, instruction, operands)
  for i = 0, instruction.count - 1 do
    frame:set(instruction.target + i, operands[1])
  end
end

function STEPS.set_upvalue(_, frame, instruction, operands)
  frame:set_upvalue(instruction.position, operands[1])
end

function STEPS.get(b, frame, instruction, operands)
  frame:set(instruction.target, indexing.get(b, operands[1], operands[2]))
end

function STEPS.set(b, _, _, operands)
  indexing.set(b, table.unpack(operands))
end

function STEPS.method(b, frame, instruction, operands)
  frame:give(instruction, { indexing.get(b, operands[1], operands[2]), operands[1] })
end

function STEPS.table(b, frame, instruction)
  frame:set(instruction.target, b:new_table {})
end

function STEPS.set_list(b, _, instruction, operands)
  for i = 2, #operands do
    b:write_field(operands[1], instruction.before + i - 1, operands[i])
  end
end

function STEPS.length(b, frame, instruction, operands)
  frame:set(instruction.target, indexing.length(b, operands[1]))
end

function STEPS.binary(b, frame, instruction, operands)
  frame:set(instruction.target, arithmetic.binary(b, instruction.name, operands[1], operands[2]))
end

function STEPS.unary(b, frame, instruction, operands)
  frame:set(instruction.target, arithmetic.unary(b, instruction.name, operands[1]))
end

for op, message in pairs {
  concat = "strings cannot run on a GPU; to show values, pass them to print one by one",
  to_be_closed = "a <close> variable cannot run on a GPU; use a plain local",
  define_global = "a kernel cannot define a global; use a local, or write the result to an array",
} do
  STEPS[op] = values.refusing(message)
end

function STEPS.close(_, frame, instruction)
  frame:forget_from(instruction.first)
end

function STEPS.closure(_, frame, instruction)
  frame:set(instruction.target, frame:closure(instruction.child))
end

-- There is an operand if the function names its extra arguments and may have changed that table.
function STEPS.vararg(b, frame, instruction, operands)
  local list = operands[1]
  if not list then
    return frame:give(instruction, frame:varargs())
  end
  local count = arithmetic.number(b, indexing.get(b, list, values.constant "n"), "count `...` with")
  frame:give(instruction, indexing.first(b, list, count, "the number of values in `...`"))
end

function STEPS.call(b, frame, instruction, operands, pc)
  local following = frame.proto.code[pc + 1]
  local passes_on = following.op == "return" and following.open and #following == 0
  local site =
    { caller = frame, pc = pc, wanted = instruction.count or passes_on and frame.wanted or nil }
  frame:forget_from(instruction.target)
  local results = call(b, table.remove(operands, 1), operands, site)
  if results then
    frame:give(instruction, results)
  end
end

STEPS["return"] = function(b, frame, _, operands)
  b.returned_at = (operands[1] or not b.returned_at) and b.place or b.returned_at
  frame:leave(operands)
end

function STEPS.branch(b, frame, instruction, operands)
  local tests_truth = instruction.name == "truth"
  local condition = tests_truth and arithmetic.truth(b, operands[1])
    or arithmetic.compare(b, instruction.name, operands[1], operands[2])
  local function arm(holds, pc)
    return function()
      local value = operands[1]
      if tests_truth and holds and value.kind == "either" and value.other.kind == "nil" then
        value = value.value
        frame:set(instruction[1], value)
      end
      if instruction.copy_when == holds then
        frame:set(instruction.copy_to, value)
      end
      frame:jump(pc)
    end
  end
  b:branch(condition, arm(true, instruction.to), arm(false, instruction.otherwise))
end

-- If the condition holds, calls `enter` and goes to the loop's body. Otherwise leaves the loop.
local function loop_branch(b, frame, instruction, condition, enter)
  b:branch(condition, function()
    enter()
    frame:jump(instruction.to)
  end, function()
    frame:jump(instruction.otherwise)
  end)
end

-- The index is kept apart from the loop's variable, which the body may assign to or capture.
local function set_loop_registers(frame, instruction, index, state)
  frame:set(instruction.target, index)
  frame:set(instruction.target + 1, state)
  frame:set(instruction.target + instruction.count - 1, index)
end

function STEPS.for_start(b, frame, instruction, operands)
  local runs, enter = loops.start(b, table.unpack(operands))
  loop_branch(b, frame, instruction, runs, function()
    set_loop_registers(frame, instruction, enter())
  end)
end

function STEPS.for_next(b, frame, instruction, operands)
  local continues, advance = loops.step(b, table.unpack(operands))
  loop_branch(b, frame, instruction, continues, function()
    set_loop_registers(frame, instruction, advance(), operands[2])
  end)
end

function STEPS.iterate(b, frame, instruction, operands)
  local iterator, list, index = table.unpack(operands)
  if not iterator.is_ipairs then
    refuse "a generic `for` can run on a GPU only over ipairs; use a numeric `for`"
  end
  local continues = arithmetic.compare(b, "lt", index, indexing.length(b, list))
  loop_branch(b, frame, instruction, continues, function()
    local following = arithmetic.binary(b, "add", index, values.ONE)
    local item = instruction.count > 1 and indexing.get(b, list, following) or nil
    frame:set(instruction[3], following)
    frame:give(instruction, { following, item })
  end)
end

local function run_stretch(b, frame, stretch)
  local code = frame.proto.code
  for pc = stretch.first, stretch.last do
    local instruction = code[pc]
    b.steps, b.place = b.steps + 1, frame:place(instruction)
    if b.steps > MAX_STEPS then
      refuse(
        "with its calls inlined, this kernel is over the limit of %d instructions; use loops",
        MAX_STEPS
      )
    end
    frame:name_locals(pc, pc == stretch.first)
    STEPS[instruction.op](b, frame, instruction, frame:operands(instruction), pc)
    if not b.block then
      return
    end
  end
  frame:jump(code[stretch.last].to or stretch.last + 1)
end

-- Runs a step, and records a refusal instead of raising it. Only that path ends, because a later
-- pass may give the value another type, which can be translated.
local function attempt(b, step, ...)
  local ok, problem = pcall(step, b, ...)
  if not ok then
    if type(problem) ~= "table" or not problem.refusal then
      error(problem, 0)
    end
    b.refusal, b.block = b.refusal or { message = problem.refusal, place = b.place }, nil
  end
end

local function check_nesting(fn, caller)
  local depth = 0
  while caller do
    if caller.identity == (fn.identity or fn.proto) then
      refuse("recursion cannot run on a GPU, and %s calls itself; use a loop", values.describe(fn))
    end
    depth, caller = depth + 1, caller.caller
  end
  if depth >= MAX_DEPTH then
    refuse("calls in a kernel can nest %d deep", MAX_DEPTH)
  end
end

local function inline(b, fn, arguments, site)
  check_nesting(fn, site.caller)
  fn.proto.flow = fn.proto.flow or flow.analyse(fn.proto)
  local place, frame = b.place, Frame.new(b, fn, arguments, site)
  frame:jump(1)
  for stretch in Frame.enter_next, frame do
    attempt(b, run_stretch, frame, stretch)
  end
  b.place = place
  return frame:results()
end

---Gives the results, or nil if the call never returns.
function call(b, fn, arguments, site)
  if fn.kind == "function" then
    return inline(b, fn, arguments, site)
  elseif fn.call then
    local results = { fn.call(b, arguments, site) }
    return b.block and results
  elseif fn.kind == "texture" then
    return { device.sample(b, fn, arguments) }
  elseif fn.kind == "foreign" then
    refuse(
      "%s cannot run on a GPU; a kernel can call Lua functions, math.*, print, assert, "
        .. "and cuda's elementwise and device functions",
      values.describe(fn)
    )
  end
  values.cannot("call", fn)
end

local function one_pass(inputs, job, memory)
  local b = Builder.new(inputs, job.options)
  attempt(b, function()
    local fn = inputs:root(b, job.index or 0, job.fn)
    if not fn.proto then
      refuse("needs a function of your own, got %s; wrap it: function(x) return f(x) end", fn.name)
    end
    b.place = { source = fn.proto.source, line = fn.proto.source and fn.proto.line }
    local results = call(b, fn, job.arguments(b, fn.proto), { memory = memory })
    if results then
      job.finish(b, results)
    end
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
    end
  end
  local message = "the types in its loops do not settle in %d passes; do not nest tables as it "
    .. "runs, and split a kernel with so many `while` loops"
  b.refusal = { message = message:format(MAX_PASSES), place = b.unstable }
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
