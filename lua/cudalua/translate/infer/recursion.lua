-- Stage 3, types: a function that calls itself, as jumps within the one kernel.
--
-- The call saves the caller's numbers on a stack of the thread's own, and jumps to the start of the
-- call that is being translated. The end of that call jumps back to the right place. The stack's
-- size is fixed, so an overflow is an ordinary error. A tail call saves nothing, as in Lua.
--
-- A call with arguments of another structure than before is inlined as usual.

local Join = require "cudalua.translate.infer.join"
local arithmetic = require "cudalua.translate.infer.arithmetic"
local sign = require "cudalua.translate.infer.signature"
local structure = require "cudalua.translate.infer.structure"
local tables = require "cudalua.translate.infer.tables"
local values = require "cudalua.translate.infer.values"
local views = require "cudalua.translate.infer.views"

local USUAL_DEPTH = 128

local recursion = {}

---The unfinished call that this one repeats, if there is one. Else nil, and for a function that is
---known to call itself, the signature by which a repeat of this call is found.
---@return cudalua.translate.Frame?, string?
function recursion.find(b, fn, arguments)
  local identity = fn.class or fn
  local signature = b.inputs.recursive[identity] and sign(b, { fn, table.unpack(arguments) })
  local frame = b.frame
  while frame do
    if frame.identity == identity and not frame.signature then
      b.inputs.recursive[identity], b.unstable, b.block = true, b.place, nil
      frame.is_called_again = true
      values.stop()
    elseif frame.identity == identity and frame.signature == signature then
      return frame
    end
    frame = frame.caller
  end
  return nil, signature
end

---Makes the start of a frame a place that later calls can jump to.
function recursion.begin(b, frame)
  frame.start, frame.resumes = Join.new(b:site "start"), {}
  frame.older_tables = values.copy(b.state.heap)
  frame.start:arrive(b)
  frame.start:enter(b)
end

local function is_tail_call(b, frame, site)
  local inner = b.frame
  while site.is_tail and inner ~= frame do
    site, inner = inner.site, inner.caller
  end
  return site.is_tail
end

local function slots_between(state, first, last)
  local slots = {}
  for slot = first, last do
    slots[slot] = state.slots[slot]
  end
  return slots
end

local function jump_to_start(b, frame, fn, arguments, way_back)
  b.state.slots = slots_between(b.state, 1, frame.base - 1)
  frame:bind(fn, arguments, way_back)
  frame.start:arrive(b)
  if frame.start.grew then
    tables.make_room(b, frame.start.grew)
  end
end

-- Enters the place that the call comes back to. The results are like those of the last pass.
local function resume(b, frame, returns)
  local slots = slots_between(b.state, 1, frame.base - 1)
  local join = Join.new(b:site "resume")
  join:expect(
    { slots = slots, heap = structure.reach(slots, b.state.heap, {}) },
    returns,
    returns.heap
  )
  join:enter(b)
  frame.resumes[#frame.resumes + 1] = { join = join, length = #returns - 1 }
  return frame.exit:take(b, #returns - 1)
end

-- What was computed before the outermost recursion began is the same in all of its calls.
local function first_serial(frame)
  local serial = math.huge
  while frame do
    serial, frame = frame.start and frame.start.block.serial or serial, frame.caller
  end
  return serial
end

local function stack_step(b, op)
  local node = b:op(op, "integer")
  node.low, node.high = 0, b.options.depth or USUAL_DEPTH
  return node
end

-- Gives a function that saves a scalar before the call, and gives what restores it afterwards.
local function carrier(b, frame, calling, pushed)
  local resumed, popped, oldest, known = b.block, stack_step(b, "pop"), first_serial(frame), {}
  return function(node)
    if node.block and node.block.serial >= oldest and not known[node] then
      b.block = calling
      local saved = b:op("save", nil, pushed, node)
      b.block = resumed
      known[node] = b:op("restore", node.type, popped)
      known[node].saved, known[node].pointee = saved, node.pointee
    end
    return known[node] or node
  end
end

---Notes that whole elements like this one are overwritten, if that is within a recursion.
function recursion.note_replaced(b, view)
  if first_serial(b.frame) < math.huge and not b.inputs.replaced[sign(b, { view })] then
    b.inputs.replaced[sign(b, { view })], b.unstable = true, b.place
  end
end

-- A call cannot keep the old numbers of an element that its callers hold, so they must not use it.
local function unless_replaced(b, view)
  if views.is_part(view) and b.inputs.replaced[sign(b, { view })] then
    view = values.copy(view)
    view.offset = b:op("lost", "integer", view.offset)
  end
  return view
end

local function freeze(heap, reference)
  heap[reference] = values.copy(heap[reference])
  heap[reference].frozen = true
end

-- Brings the caller's registers and tables from the state `before` to the builder's. A table that
-- the callee can reach too becomes two frozen copies, unless it is older than the recursion.
local function carry_over(b, frame, before, passed, scalar)
  local outer, heap = values.copy(b.state.heap), b.state.heap
  local how = { from = before.heap, into = heap, made = {}, scalar = scalar }
  function how.view(view)
    return unless_replaced(b, view)
  end
  function how.table(reference)
    if not (frame.older_tables[reference] and outer[reference]) then
      return passed[reference] and { kind = "table" } or reference
    end
  end
  for slot = frame.base, b.top - 1 do
    b.state.slots[slot] = before.slots[slot] and structure.copy(before.slots[slot], how)
  end
  for reference, copy in pairs(how.made) do
    if passed[reference] then
      freeze(before.heap, reference)
      freeze(heap, copy)
    end
  end
end

local function push(b)
  local pushed = stack_step(b, "push")
  local message = "stack overflow: calls nest more than %d deep; end the recursion sooner, or "
    .. "use cuda.kernel with a greater `depth`"
  b:check(
    arithmetic.compare(b, "lt", pushed, values.constant(pushed.high)),
    message:format(pushed.high)
  )
  return pushed
end

---Calls the function of a frame that has not finished, and gives the results.
function recursion.call(b, frame, fn, arguments, site)
  if is_tail_call(b, frame, site) then
    jump_to_start(b, frame, fn, arguments, b.state.slots[frame.base])
    values.stop()
  end
  local pushed, calling, before, returns = push(b), b.block, b.state, frame.memory.returns
  frame.is_called_again = true
  if not returns then
    jump_to_start(b, frame, fn, arguments, values.ONE)
    values.stop()
  end
  local results = resume(b, frame, returns)
  local passed = structure.reach({ fn, table.unpack(arguments) }, before.heap, {})
  structure.reach(slots_between(before, 1, frame.base - 1), before.heap, passed)
  carry_over(b, frame, before, passed, carrier(b, frame, calling, pushed))
  local resumed, after = b.block, b.state
  b.block, b.state = calling, before
  jump_to_start(b, frame, fn, arguments, values.constant(#frame.resumes))
  b.block, b.state = resumed, after
  return results
end

---At the end of a frame that was called again, jumps back to each place that called it. The
---translation goes on with the path of the first call.
function recursion.finish(b, frame)
  local exit, way_back = frame.exit, b.state.slots[frame.base]
  local returns = { heap = values.copy(b.state.heap) }
  for slot = exit.base, exit.base + exit.length do
    returns[#returns + 1] = { slot = slot, value = b.state.slots[slot] }
  end
  b.unstable = not frame.memory.returns and b.place or b.unstable
  frame.memory.returns, b.state.slots[frame.base] = returns, nil
  for number, place in ipairs(frame.resumes or {}) do
    if place.length ~= exit.length then
      b.unstable = b.place
      return
    end
    b:branch(b:op("eq", "boolean", way_back, values.constant(number)), function()
      place.join:fulfil(b)
    end)
  end
end

return recursion
