-- Which arrays give a kernel its threads: for each result of cuda.index, the axis of the first
-- array whose subscript is computed from that result.

-- How an operation changes the range of a subscript. The array whose subscript is nearest to the
-- index itself wins, so `bins[i % 10 + 1]` gives way to `x[i]`.
local SHIFTED, SCALED, FOLDED = 1, 2, 3
local DISTANCES = {
  add = SHIFTED,
  sub = SHIFTED,
  neg = SHIFTED,
  convert = SHIFTED,
  phi = SHIFTED,
  select = SHIFTED,
  advance = SHIFTED,
  mul = SCALED,
  shl = SCALED,
}

---For each axis of cuda.index that `node` is computed from, how far it is from it. What comes from
---memory does not count, and nor does the limit of a loop.
---@return table<integer, integer>
local function distances_of(node, axes, known)
  if known[node] then
    return known[node]
  end
  local found = {}
  known[node] = found
  if axes[node] then
    found[axes[node]] = SHIFTED
  elseif not node.reads and not node.effect and node.type ~= "boolean" then
    for i = 1, node.op == "advance" and 1 or #node do
      for axis, distance in pairs(distances_of(node[i], axes, known)) do
        found[axis] = math.max(found[axis] or SHIFTED, distance, DISTANCES[node.op] or FOLDED)
      end
    end
  end
  return found
end

local function is_better(distance, subscript, best)
  if not best or distance ~= best.distance then
    return not best or distance < best.distance
  end
  return subscript.input.position < best.input
end

---@param b cudalua.translate.Builder
---@return { input: integer, axis: integer }[] sources by axis of the launch, x first
---@return boolean is_guess the first array gives them, though it is indexed in another way
return function(b)
  local rank, first = b.traits.rank, b.lead
  local axes, known, sources, indexes_first = {}, {}, {}, false
  for axis = 1, rank do
    axes[b.indices[axis]] = axis
  end
  for _, subscript in ipairs(b.subscripts) do
    local distances = distances_of(subscript.index, axes, known)
    local axis, distance = next(distances)
    indexes_first = indexes_first or subscript.input == first
    if axis and not next(distances, axis) and is_better(distance, subscript, sources[axis]) then
      sources[axis] =
        { input = subscript.input.position, axis = subscript.axis, distance = distance }
    end
  end
  local is_complete = true
  for axis = 1, rank do
    is_complete = is_complete and sources[axis] ~= nil
  end
  if is_complete and (indexes_first or not first) then
    return sources, false
  elseif not first then
    return {}, false
  end
  local is_guess = indexes_first
  for axis = 1, rank do
    is_guess = is_guess and not (sources[axis] and sources[axis].input == first.position)
    sources[axis] = { input = first.position, axis = rank + 1 - axis }
  end
  return sources, is_guess
end
