-- Stage 3, types: loops that are translated once for each turn, because a table grows in them.
--
-- A back edge of such a loop leads to a new join, which is entered when the rest of the turn is
-- done. The loop ends where its tests are constants. If they are not, the table is given room
-- instead; see tables.lua.

local Join = require "cudalua.translate.infer.join"
local tables = require "cudalua.translate.infer.tables"
local values = require "cudalua.translate.infer.values"

local MAX_TURNS = 256
local MAX_MOVES = 40000
local ANY_LOOP = { path = "loops" }

local unrolling = {}

-- Names a loop by the calls that lead to it, so that it is found again when translation restarts.
local function name_of(frame, header)
  local path = tostring(header.first)
  while frame do
    path, frame = ("%d %d %s"):format(frame.called_at, frame.proto.line, path), frame.caller
  end
  return { path = path }
end

---The headers of the frame's loops that are unrolled, inner ones first, and as a set.
function unrolling.find(frame)
  local inputs, found, order = frame.b.inputs, {}, frame.proto.flow.order
  for i = inputs:decided(ANY_LOOP, "unrolled") and #order or 0, 1, -1 do
    if order[i].loop_end and inputs:decided(name_of(frame, order[i]), "unrolled") == true then
      found[#found + 1], found[order[i]] = order[i], true
    end
  end
  return found
end

local function is_untried(frame, header)
  return header.loop_end and not frame.b.inputs:decided(name_of(frame, header), "unrolled")
end

---Restarts the translation with this loop unrolled, or else with room in the table that grew.
function unrolling.request(frame, header, grown)
  if not is_untried(frame, header) then
    tables.make_room(frame.b, grown)
  end
  frame.b.inputs:decide(ANY_LOOP, "unrolled")
  frame.b.inputs:decide(name_of(frame, header), "unrolled")
  values.refuse "this loop is unrolled from now on"
end

---Unrolls a numeric `for` whose index will go past the end of a table that it writes to.
---@param register integer that of the loop's variable
function unrolling.request_if_filling(frame, header, register, limit)
  local index = frame.joins[header.order].state.slots[frame.first + register] or values.NIL
  local last = index.reaches and values.is_constant(limit) and limit.value
  if last and last > index.reaches and last <= MAX_TURNS and is_untried(frame, header) then
    unrolling.request(frame, header)
  end
end

---The join at which the next turn of a loop starts.
function unrolling.next_turn(frame, header)
  if not frame.turns[header] then
    local turn = (frame.joins[header.order].turn or 0) + 1
    if not frame.counted[header] or turn > MAX_TURNS or frame.b.moves > MAX_MOVES then
      local loop = name_of(frame, header)
      frame.b.inputs:decide(loop, "unrolled", "never")
      frame.b.inputs:repack(loop.path)
      values.refuse "this loop is not unrolled from now on"
    end
    frame.turns[header] = Join.new(frame.b:site("join", header.first))
    frame.turns[header].turn = turn
  end
  return frame.turns[header]
end

---If a loop ends with this stretch and has another turn, makes it wait to be entered again.
---@return integer? order that of its header
function unrolling.restart(frame, order)
  for _, header in ipairs(frame.unrolled) do
    if header.loop_end == order and frame.turns[header] then
      for i = header.order, order do
        frame.joins[i] = nil
      end
      frame.joins[header.order], frame.turns[header] = frame.turns[header], nil
      frame.counted[header] = nil
      return header.order
    end
  end
end

---If a test that ends an unrolled loop depends only on numbers from outside, makes them constants.
---A turn is `counted` if such a test is a constant.
function unrolling.fix_test(frame, condition)
  local stretch = frame.stretch
  for _, header in ipairs(frame.unrolled) do
    local function is_within(each)
      return each and each.order >= header.order and each.order <= header.loop_end or false
    end
    local function is_inside(each) -- and does not end in `break` or `return`
      return is_within(each) and (is_within(each.successors[1]) or is_within(each.successors[2]))
    end
    local first, second = table.unpack(stretch.successors)
    local leaves = is_inside(stretch) and is_inside(first) ~= is_inside(second)
    if leaves and values.is_constant(condition) then
      frame.counted[header] = true
    elseif leaves and frame.b.inputs:fix(condition, name_of(frame, header).path) then
      values.refuse "the length of this loop is a constant from now on"
    end
  end
end

return unrolling
