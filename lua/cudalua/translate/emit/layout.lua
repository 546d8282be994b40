-- Stage 5, text: orders and nests the blocks, so that the graph can be written as `if` and `for`.
--
-- A block that one path leads to is written inside the branch that leads there. A block where paths
-- meet is in the `followers` of its dominator, and one after a loop is in that loop's `exits`.

local layout = {}

local function dominates(block, other)
  while other.order > block.order do
    other = other.dominator
  end
  return other == block
end

local function outermost(block)
  while block.loop and block.loop ~= block or block.outer do
    block = block.outer or block.loop
  end
  return block
end

-- Inner loops are found first, and then count as one block of the loop around them.
local function find_loop(header)
  local waiting = {}
  for _, predecessor in ipairs(header.predecessors) do
    if dominates(header, predecessor) then
      waiting[#waiting + 1] = predecessor
    end
  end
  header.entries = #header.predecessors - #waiting
  if #waiting > 0 then
    header.loop, header.exits = header, {}
  end
  while #waiting > 0 do
    local block = outermost(table.remove(waiting))
    if block ~= header then
      block[block.exits and "outer" or "loop"] = header
      table.move(block.predecessors, 1, #block.predecessors, #waiting + 1, waiting)
    end
  end
end

local function is_inside(block, header)
  local loop = block.loop
  while loop and loop ~= header do
    loop = loop.outer
  end
  return loop ~= nil
end

-- The outermost loop that contains the block's dominator but not the block itself.
local function loop_left(block)
  local loop, left = block.dominator.loop, nil
  while loop and not is_inside(block, loop) do
    loop, left = loop.outer, loop
  end
  return left
end

---@param order cudalua.translate.Block[]
function layout.arrange(order)
  for i = #order, 1, -1 do
    order[i].followers = {}
    find_loop(order[i])
  end
  for i = #order, 2, -1 do
    local block = order[i]
    local left, is_empty = loop_left(block), #block.statements + #block.children == 0
    if left and (block.entries > 1 or not left.exits[1] and not is_empty) then
      block.after_loop = left
      table.insert(left.exits, 1, block)
    elseif block.entries > 1 then
      table.insert(block.dominator.followers, 1, block)
    else
      block.in_place = true
    end
  end
end

---Whether a variable declared in `home` is in scope in `block`. `home` must dominate `block`.
function layout.sees(block, home)
  while home.loop and block ~= home do
    if block.after_loop and block.after_loop.order <= home.order then
      return false
    end
    block = block.after_loop or block.dominator
  end
  return true
end

return layout
