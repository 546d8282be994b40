-- Order and dominators for any graph whose nodes list their `successors`.

local graph = {}

---Lists the reachable nodes in reverse postorder, first successors first, and sets their `order`.
---@param entry table
---@return table[]
function graph.order(entry)
  local finished, stack = {}, { entry }
  local left = { [entry] = #entry.successors }
  while #stack > 0 do
    local node = stack[#stack]
    local successor = node.successors[left[node]]
    left[node] = left[node] - 1
    if not successor then
      finished[#finished + 1] = table.remove(stack)
    elseif not left[successor] then
      left[successor] = #successor.successors
      stack[#stack + 1] = successor
    end
  end
  local order = {}
  for i = 1, #finished do
    order[i] = finished[#finished + 1 - i]
    order[i].order = i
  end
  return order
end

local function common_dominator(a, b)
  while a ~= b do
    if a.order > b.order then
      a = a.dominator
    else
      b = b.dominator
    end
  end
  return a
end

---Sets each node's immediate `dominator`, from its `predecessors`. The entry has none.
---@param order table[] from graph.order
function graph.find_dominators(order)
  for _, node in ipairs(order) do
    node.dominator = nil
  end
  repeat
    local changed = false
    for i = 2, #order do
      local node, dominator = order[i], nil
      -- Going from the last predecessor to the first keeps each walk up the dominator tree short.
      for edge = #node.predecessors, 1, -1 do
        local predecessor = node.predecessors[edge]
        if predecessor.dominator or predecessor == order[1] then
          dominator = dominator and common_dominator(dominator, predecessor) or predecessor
        end
      end
      changed = changed or dominator ~= node.dominator
      node.dominator = dominator
    end
  until not changed
end

return graph
