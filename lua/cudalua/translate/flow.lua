-- Stage 2, control flow: cuts a function into basic blocks and finds which registers each needs.

local graph = require "cudalua.translate.graph"

---@class cudalua.translate.Stretch a basic block of bytecode
---@field first integer
---@field last integer
---@field order integer its place in the order of translation
---@field entries integer how many edges lead to it
---@field loop_end integer? if it starts a loop, the order of that loop's last stretch
---@field successors cudalua.translate.Stretch[]
---@field live table<integer, true> the registers that may be read before they are written

---@class cudalua.translate.Flow
---@field order cudalua.translate.Stretch[]
---@field at table<integer, cudalua.translate.Stretch> by first instruction
---@field captured table<integer, true> the registers that closures share

local function cut(code)
  local at = { { first = 1 } }
  local function start(pc)
    if pc and code[pc] then
      at[pc] = at[pc] or { first = pc }
    end
  end
  for pc, instruction in ipairs(code) do
    start(instruction.to)
    start(instruction.otherwise)
    start((instruction.to or instruction.op == "return") and pc + 1)
  end
  for _, stretch in pairs(at) do
    local pc = stretch.first
    while code[pc + 1] and not at[pc + 1] do
      pc = pc + 1
    end
    local last = code[pc]
    stretch.last, stretch.live = pc, {}
    stretch.successors = last.op == "return" and {} or { at[last.to or pc + 1], at[last.otherwise] }
  end
  return at
end

local function update_live(code, stretch)
  local live, grew = {}, false
  for _, successor in ipairs(stretch.successors) do
    for register in pairs(successor.live) do
      live[register] = true
    end
  end
  for pc = stretch.last, stretch.first, -1 do
    local instruction = code[pc]
    for i = 0, (instruction.count or 0) - 1 do
      live[instruction.target + i] = nil
    end
    for _, operand in ipairs(instruction) do
      if type(operand) == "number" then
        live[operand] = true
      end
    end
  end
  for register in pairs(live) do
    grew = grew or not stretch.live[register]
  end
  stretch.live = live
  return grew
end

local function captured_registers(proto)
  local captured = {}
  for _, child in ipairs(proto.children) do
    for _, upvalue in ipairs(child.upvalues) do
      if upvalue.in_stack then
        captured[upvalue.index] = true
      end
    end
  end
  return captured
end

-- The order of the bytecode keeps each loop together, once the test of a generic `for` is moved
-- before its body.
local function arrange(code, order)
  local function rank(stretch)
    local instruction = code[stretch.first]
    return instruction.op == "iterate" and instruction.to - 0.5 or stretch.first
  end
  table.sort(order, function(a, b)
    return rank(a) < rank(b)
  end)
  for i, stretch in ipairs(order) do
    stretch.order, stretch.entries = i, i == 1 and 1 or 0
  end
  for i, stretch in ipairs(order) do
    for _, successor in ipairs(stretch.successors) do
      successor.entries = successor.entries + 1
      successor.loop_end = successor.order <= i and i or successor.loop_end
    end
  end
  for i = #order, 1, -1 do
    for inner = i + 1, order[i].loop_end or 0 do
      order[i].loop_end = math.max(order[i].loop_end, order[inner].loop_end or 0)
    end
  end
  return order
end

local flow = {}

---@param proto cudalua.translate.Prototype
---@return cudalua.translate.Flow
function flow.analyse(proto)
  local at = cut(proto.code)
  local order = arrange(proto.code, graph.order(at[1]))
  repeat
    local grew = false
    for i = #order, 1, -1 do
      grew = update_live(proto.code, order[i]) or grew
    end
  until not grew
  return { order = order, at = at, captured = captured_registers(proto) }
end

return flow
