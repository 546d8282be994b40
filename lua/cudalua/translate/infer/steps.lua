-- Stage 3, types: what each instruction does to abstract values.

local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local dispatch = require "cudalua.translate.infer.dispatch"
local indexing = require "cudalua.translate.infer.indexing"
local loops = require "cudalua.translate.infer.loops"
local operators = require "cudalua.translate.infer.operators"
local tables = require "cudalua.translate.infer.tables"
local unrolling = require "cudalua.translate.infer.unrolling"
local values = require "cudalua.translate.infer.values"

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

-- True for `t[k] or 0`, `if t[k]` and `t[k] == nil`, where a missing element is no mistake.
local function is_tested(register, following)
  local other = following[2]
  local is_nil = following.name == "eq" and type(other) == "table" and other.constant == nil
  return following.op == "branch"
    and following[1] == register
    and (following.name == "truth" or is_nil)
end

function STEPS.get(b, frame, instruction, operands, pc)
  local may_miss = is_tested(instruction.target, frame.proto.code[pc + 1])
  frame:set(instruction.target, indexing.get(b, operands[1], operands[2], may_miss))
end

function STEPS.set(b, _, _, operands)
  indexing.set(b, table.unpack(operands))
end

function STEPS.method(b, frame, instruction, operands)
  frame:give(instruction, { indexing.get(b, operands[1], operands[2]), operands[1] })
end

function STEPS.table(b, frame, instruction)
  frame:set(instruction.target, tables.new(b))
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
  local name, left, right = instruction.name, operands[1], operands[2]
  if instruction.written and left.kind ~= "scalar" then
    name, right = instruction.written, values.constant(-right.value)
  end
  frame:set(instruction.target, operators.binary(b, name, left, right))
end

function STEPS.unary(b, frame, instruction, operands)
  frame:set(instruction.target, operators.unary(b, instruction.name, operands[1]))
end

function STEPS.concat(b, frame, instruction, operands)
  local joined = operands[#operands]
  for i = #operands - 1, 1, -1 do
    joined = operators.concat(b, operands[i], joined)
  end
  frame:set(instruction.target, joined)
end

for op, message in pairs {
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

-- Runs `run(operands)` for each number of results that the call before the instruction may give.
local function for_each_count(b, frame, instruction, operands, run)
  local count = instruction.open and frame.pending.count
  if not count then
    return run(operands)
  end
  local fixed = #operands - #frame.pending
  return dispatch.branch(b, count, function(each)
    return run(table.move(operands, 1, fixed + tonumber(each.value), 1, {}))
  end)
end

local function counts_arguments(fn)
  return fn.proto and fn.proto.vararg or fn.call and (fn.name == "select" or fn.name == "print")
end

-- A builtin may merge states, so its arguments stay in their registers until it ends.
function STEPS.call(b, frame, instruction, operands, pc)
  local following, fn = frame.proto.code[pc + 1], table.remove(operands, 1)
  local is_tail = following.op == "return" and following.open and #following == 0
  local site =
    { is_tail = is_tail, wanted = instruction.count or is_tail and frame.exit.wanted or nil }
  local function call(arguments)
    return b:call(fn, arguments, site)
  end
  if not fn.call then
    frame:forget_from(instruction.target)
  end
  local is_counted = choices.may(fn, counts_arguments)
  local results = is_counted and for_each_count(b, frame, instruction, operands, call)
    or call(operands)
  frame:forget_from(instruction.target)
  frame:give(instruction, results)
end

STEPS["return"] = function(b, frame, instruction, operands)
  b.returned_at = (operands[1] or not b.returned_at) and b.place or b.returned_at
  local count = instruction.open and frame.pending.count
  operands.count = count
    and dispatch.map(b, count, function(each)
      return values.constant(tostring(#instruction + tonumber(each.value)))
    end)
  frame:leave(operands)
end

-- Gives a function that tells whether a case can be the first operand, where the test `holds`.
local function possible_cases(instruction, other, holds)
  if instruction.name == "truth" then
    return function(value)
      return value.type == "boolean" or (value.kind ~= "nil") == holds
    end
  end
  local is_tag = instruction.name == "eq" and (other.kind == "nil" or other.kind == "string")
  return function(value)
    return not is_tag or (value.kind == other.kind and value.value == other.value) == holds
  end
end

function STEPS.branch(b, frame, instruction, operands)
  local first, second = operands[1], operands[2]
  local condition = instruction.name == "truth" and arithmetic.truth(b, first)
    or operators.compare(b, instruction.name, first, second)
  local register = first.kind == "choice" and instruction[1]
  local function arm(holds, pc)
    return function()
      local value = register and choices.narrow(first, possible_cases(instruction, second, holds))
      if register and not frame.proto.flow.captured[register] then
        frame:set(register, value)
      end
      if instruction.copy_when == holds then
        frame:set(instruction.copy_to, value or first)
      end
      frame:jump(pc)
    end
  end
  unrolling.fix_test(frame, condition)
  b:branch(condition, arm(true, instruction.to), arm(false, instruction.otherwise))
end

-- If the condition holds, calls `enter` and goes to the loop's body. Otherwise leaves the loop.
local function loop_branch(b, frame, instruction, condition, enter, is_second_test)
  if not is_second_test then
    unrolling.fix_test(frame, condition)
  end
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
  local header, index, state = frame.proto.flow.at[instruction.to], operands[1], operands[2]
  unrolling.request_if_filling(
    frame,
    header,
    instruction.target + instruction.count - 1,
    b:contents(state).fields.limit
  )
  local continues, advance = loops.step(b, index, state, frame.unrolled[header])
  loop_branch(b, frame, instruction, continues, function()
    set_loop_registers(frame, instruction, advance(), state)
  end)
end

-- Goes to the loop's body with these values for its variables, unless the one at `tested` is nil.
local function iterate_unless_nil(b, frame, instruction, results, tested)
  local goes_on = choices.is_present(b, results[tested] or values.NIL)
  local function enter()
    results[tested] = choices.without_nil(results[tested])
    frame:set(instruction[3], results[1])
    frame:give(instruction, results)
  end
  loop_branch(b, frame, instruction, goes_on, enter, tested == 2)
end

function STEPS.iterate(b, frame, instruction, operands)
  local iterator, list, index = table.unpack(operands)
  if not iterator.is_ipairs then
    local results = b:call(iterator, { list, index }, { wanted = instruction.count })
    return iterate_unless_nil(b, frame, instruction, results, 1)
  end
  local continues = arithmetic.compare(b, "lt", index, indexing.capacity(b, list))
  unrolling.fix_test(frame, continues)
  b:branch(continues, function()
    local following = arithmetic.binary(b, "add", index, values.ONE)
    iterate_unless_nil(b, frame, instruction, { following, indexing.get(b, list, following) }, 2)
  end, function()
    frame:jump(instruction.otherwise)
  end)
end

return STEPS
