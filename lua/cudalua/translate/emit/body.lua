-- Stage 5, text: the statements of one function, with its branches and loops.
--
-- Code is a list of lines `{ text, place }` and of nested lists, which are indented. A line that
-- cannot fault has its place as `near` instead. If the code starts with an `if` statement, `chain`
-- is that statement's length, so that it can be joined to an `else` as `else if`.

local blocks = require "cudalua.translate.optimise.blocks"
local expressions = require "cudalua.translate.emit.expressions"
local values = require "cudalua.translate.infer.values"

---@class cudalua.translate.Body
---@field unit cudalua.translate.Unit
---@field leave string the statement that ends the function with no result
---@field declarations table code that declares the variables used outside their own braces
local Body = {}
Body.__index = Body

local function add(code, text, place)
  code[#code + 1] = { text = text, place = place }
end

local function enclose(code, opening, inner, place)
  if #inner == 1 and inner[1].text and not inner[1].place and opening:find "^if" then
    add(code, ("%s %s"):format(opening, inner[1].text), place)
    return
  end
  add(code, opening == "" and "{" or opening .. " {", place)
  code[#code + 1] = inner
  add(code, "}")
end

-- Calls `visit` with the node and with each operand that is written inline in its expression.
local function each_within(node, visit)
  visit(node)
  for _, operand in ipairs(node.inline and node or {}) do
    each_within(operand, visit)
  end
end

-- The statement's source position if it reads memory or has an effect. Other statements cannot
-- fault, and so need no #line.
local function place_if_risky(statement)
  local risky = statement.effect or statement.reads
  for _, operand in ipairs(statement) do
    each_within(operand, function(node)
      risky = risky or node.inline and node.reads
    end)
  end
  return risky and statement.place or nil
end

function Body:declare(node)
  add(self.declarations, self.unit:declare(node) .. ";")
end

function Body:failure(check)
  local leave = self.leave == "return;" and "return %s;" or "return %s, 0;"
  return { text = leave:format(self.unit:report(check)), near = check.place }
end

function Body:check(code, node)
  local inner = { self:failure(node) }
  if node[1].value == false then
    code[#code + 1] = inner[1]
  else
    local test = ("if (%s)"):format(expressions.condition(self.unit, node[1], false))
    enclose(code, test, inner, place_if_risky(node))
    code[#code].near = node.place
  end
end

local function can_share_branch(node)
  return node.op == "check" and node[1].value ~= false and not place_if_risky(node)
end

-- Consecutive checks share one branch, which the assembler then moves out of the hot path.
function Body:checks(code, nodes)
  if #nodes <= 1 then
    return nodes[1] and self:check(code, nodes[1])
  end
  local tests, inner = {}, {}
  for i, node in ipairs(nodes) do
    tests[i] = expressions.alternative(self.unit, node[1])
    if i < #nodes then
      self:check(inner, node)
    else
      inner[#inner + 1] = self:failure(node)
    end
  end
  enclose(code, ("if (%s)"):format(table.concat(tests, " || ")), inner)
  code[#code - 2].near = nodes[1].place
end

function Body:statement(code, node)
  local unit, place, first = self.unit, place_if_risky(node), #code + 1
  if node.op == "check" then
    self:check(code, node)
  elseif node.op == "guard" then
    add(code, ("if (%s) return;"):format(expressions.condition(unit, node[1], false)))
  elseif node.op == "result" then
    add(code, ("return %s;"):format(expressions.use(unit, node[1])), place)
  elseif not node.is_used then
    add(code, expressions.operation(unit, node) .. ";", place)
  else
    local text = expressions.operation(unit, node)
    if node.escapes then
      self:declare(node)
    end
    add(code, ("%s = %s;"):format(unit.names[node] or unit:declare(node, true), text), place)
  end
  code[first].near = node.place
end

-- Phis are assigned simultaneously. If a later assignment reads a phi's old value, the new value
-- goes through a temporary.
function Body:assign_phis(code, block)
  local phis, unit, read_later, waits, last = blocks.following_phis(block), self.unit, {}, {}, {}
  for i = #phis, 1, -1 do
    waits[i] = read_later[phis[i]]
    each_within(phis[i][block.edge], function(node)
      read_later[node] = true
    end)
  end
  for i, phi in ipairs(phis) do
    local operand, name = phi[block.edge], unit.names[phi]
    if waits[i] and operand ~= phi then
      local held = { name = "next_" .. name, type = phi.type, pointee = phi.pointee }
      held.low, held.high = phi.low, phi.high
      name = unit:declare(held, true)
      add(last, ("%s = %s;"):format(unit.names[phi], unit.names[held]))
    end
    if operand ~= phi then
      local text = expressions.use(unit, operand, expressions.c_type(phi))
      add(code, ("%s = %s;"):format(name, text), operand.inline and place_if_risky(operand) or nil)
    end
  end
  values.append(code, last)
end

local function is_bare_end(block)
  return #block.successors + #block.statements == 0
end

-- `around.after` is the block that control falls through to; `around.loop` and `around.exit` are
-- where `continue` and `break` lead.
function Body:jump(code, target, around)
  if target.in_place then
    target.in_place = false
    self:block(code, target, around)
  elseif target == around.after then
    return
  elseif target == around.exit or target == around.loop then
    add(code, target == around.exit and "break;" or "continue;")
  elseif is_bare_end(target) then
    add(code, self.leave)
  else
    target.label = target.label or self.unit.scope:claim "label"
    add(code, ("goto %s;"):format(target.label))
  end
end

local function leading_to(after, around)
  return { after = after, loop = around.loop, exit = around.exit }
end

function Body:arm(target, around)
  local code = {}
  self:jump(code, target, around)
  return code
end

local function leaves_at_once(arm, around)
  return not arm.in_place and arm ~= around.after
    or arm.in_place and #arm.children == 0 and arm.successors[1] ~= around.after
end

function Body:branch(code, block, around)
  local function test(holds)
    return ("if (%s)"):format(expressions.condition(self.unit, block.condition, holds))
  end
  local arms = block.successors
  for i, arm in ipairs(#block.followers == 0 and arms or {}) do
    if leaves_at_once(arm, around) then
      enclose(code, test(i == 1), self:arm(arm, leading_to(nil, around)), block.place)
      return self:jump(code, arms[3 - i], around)
    end
  end
  local yes, no = self:arm(arms[1], around), self:arm(arms[2], around)
  local stands_alone = #code == 0
  if #yes > 0 and #no > 0 then
    add(code, test(true) .. " {", block.place)
    code[#code + 1] = yes
    local rest = { { text = "} else {" }, no, { text = "}" } }
    if no.chain == #no then
      rest, no[1].text = no, "} else " .. no[1].text
    end
    values.append(code, rest)
    code.chain = stands_alone and #code
  elseif #yes + #no > 0 then
    enclose(code, test(#yes > 0), #yes > 0 and yes or no, block.place)
  end
end

-- Each block but the last gets braces, because C++ forbids a `goto` past a declaration.
function Body:followers(code, followers, around)
  for i, follower in ipairs(followers) do
    code[#code + 1] = { labels = follower }
    if followers[i + 1] then
      local inner = {}
      self:block(inner, follower, leading_to(followers[i + 1], around))
      enclose(code, "", inner)
    else
      self:block(code, follower, around)
    end
  end
end

function Body:inside(code, block, around)
  local checks = {}
  for _, node in ipairs(block.statements) do
    if can_share_branch(node) then
      checks[#checks + 1] = node
    elseif not node.inline then
      self:checks(code, checks)
      checks = {}
      self:statement(code, node)
    end
  end
  self:checks(code, checks)
  local last = block.statements[#block.statements] or {}
  local inner = leading_to(block.followers[1] or around.after, around)
  if block.condition then
    self:branch(code, block, inner)
  elseif block.successors[1] then
    self:assign_phis(code, block)
    self:jump(code, block.successors[1], inner)
  elseif
    last.op ~= "result"
    and not (last.op == "check" and last[1].value == false)
    and around.after ~= self
  then
    add(code, self.leave)
  end
  self:followers(code, block.followers, around)
end

function Body:block(code, block, around)
  if not block.exits then
    return self:inside(code, block, around)
  end
  local inner = { { labels = block.entries == 1 and not block.after_loop and block or {} } }
  self:inside(inner, block, { after = block, loop = block, exit = block.exits[1] or around.after })
  enclose(code, "for (;;)", inner, block.place)
  self:followers(code, block.exits, around)
end

---@param unit cudalua.translate.Unit
---@param order cudalua.translate.Block[] arranged, with their uses counted
---@param leave string
---@return table code
return function(unit, order, leave)
  local body, code = setmetatable({ unit = unit, leave = leave, declarations = {} }, Body), {}
  for _, block in ipairs(order) do
    for _, phi in ipairs(block.phis) do
      body:declare(phi)
    end
  end
  body:block(code, order[1], { after = body })
  return values.append(body.declarations, code)
end
