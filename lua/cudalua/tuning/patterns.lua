-- Says what is wrong with the addresses of one warp's request, and how to mend it.
local words = require "cudalua.tuning.words"

local WARP, SECTOR, BANKS, WORD = 32, 32, 32, 4

local MATRIX_ROW = 16
local MOVES_TILES = { wmma = true, ldmatrix = true, stmatrix = true }

local patterns = {}

---The steps from each active lane's address to the next one's, where they differ.
---@param sample table<integer, integer>
---@return integer[] steps
---@return integer lowest address
---@return boolean is_sorted
local function steps_of(sample)
  local steps, last, lowest, is_sorted = {}, nil, math.maxinteger, true
  for lane = 1, WARP do
    local address = sample[lane]
    if address and last and address ~= last then
      steps[#steps + 1], is_sorted = math.abs(address - last), is_sorted and address > last
    end
    last, lowest = address or last, math.min(lowest, address or lowest)
  end
  return steps, lowest, is_sorted
end

---The step that at least half of them are, and how many are not.
---@param steps integer[]
---@return integer?, integer
local function usual_step(steps)
  local seen, usual = {}, steps[1]
  for _, step in ipairs(steps) do
    seen[step] = (seen[step] or 0) + 1
    usual = seen[step] > seen[usual] and step or usual
  end
  local others = #steps - (seen[usual] or 0)
  return 2 * others <= #steps and usual or nil, others
end

---@param stride integer
---@param group cudalua.tuning.Group
---@param facts cudalua.tuning.Facts
---@return string
local function stride_advice(stride, group, facts)
  local array, advice = group.array, "let neighbouring lanes take neighbouring elements"
  local step = math.abs(array and array.strides[array.ndim] or 0)
  if facts.is_lua and array and step == stride and stride > array.nbytes // array.size then
    return "it is a view with gaps along its last axis, so pass a `:copy()` of it"
  elseif stride < WARP * WORD then
    return advice .. ", with an array for each field if these are records"
  elseif
    facts.launch.block[2] == 1 and (facts.launch.grid[2] == 1 or not (array and array.ndim > 1))
  then
    return advice .. ", as a grid-stride loop does, or a warp that shares a row"
  end
  local index = facts.is_lua and "the last result of `cuda.index()`" or "`threadIdx.x`"
  local tile =
    ", or if that only moves the stride to %s, pass the data through a tile in shared memory"
  return ("let %s run along the last axis"):format(index)
    .. (facts.coalesced and tile:format(facts.coalesced) or "")
end

---@param group cudalua.tuning.Group
---@param facts cudalua.tuning.Facts
---@return string how, string advice, boolean? is_misaligned
function patterns.global(group, facts)
  local steps, lowest, is_sorted = steps_of(group.sample)
  local stride, breaks = usual_step(steps)
  if group.instruction == "wmma" then
    return "with `wmma`, a few bytes of each row at a time",
      "pass the tiles through shared memory, and copy whole rows"
  elseif not stride then
    return "at scattered addresses",
      is_sorted and "pack the data closer, or if each thread walks a row, give each row to a warp"
        or "sort the indices or the data, so that the lanes of a warp meet in few sectors"
  elseif stride > group.amount then
    return ("with a stride of %d bytes between lanes"):format(stride),
      stride_advice(stride, group, facts)
  end
  local run = (#steps + 1) // (breaks + 1) * stride
  if breaks > 0 and run < SECTOR then
    return ("in pieces of only %d bytes"):format(run),
      facts.launch.block[1] * stride < SECTOR and "make the block wider along x, best 32 threads"
        or "let neighbouring lanes take 32 neighbouring bytes or more, or go through shared memory"
  elseif lowest % SECTOR == 0 then
    return "in misaligned rows",
      "pad the rows to a multiple of 32 bytes, as `pitched = true` does",
      true
  end
  return ("misaligned, %d bytes past the start of a sector"):format(lowest % SECTOR),
    "shift the threads or pad the rows, so that each warp starts at a multiple of 32 bytes",
    true
end

---Whether the request would be free of conflicts, if each `row` bytes were followed by `padding`.
---@param group cudalua.tuning.Group
---@param lowest integer
---@param row integer
---@param padding integer
---@return boolean
local function is_mended(group, lowest, row, padding)
  local size, holders = math.max(group.amount, WORD), {}
  local together = BANKS * WORD // size
  for lane, address in pairs(group.sample) do
    local word = (address + (address - lowest) // row * padding) // size
    local bank = (lane - 1) // together * together + word % together
    if holders[bank] and holders[bank] ~= word then
      return false
    end
    holders[bank] = word
  end
  return true
end

---Whether each lane takes 8 or 16 neighbouring bytes, in accesses that the assembler makes one.
---@param group cudalua.tuning.Group
---@return boolean
local function is_merged(group)
  local stride, taken, bytes = usual_step((steps_of(group.sample))), {}, 0
  for _, sample in ipairs((stride == 8 or stride == 16) and group.samples or {}) do
    local offset = select(2, steps_of(sample)) % stride
    bytes, taken[offset] = bytes + (taken[offset] and 0 or group.amount), true
  end
  return bytes == stride
end

---@param group cudalua.tuning.Group
---@return boolean # false where a wide access takes more wavefronts only because lanes are idle
function patterns.has_conflict(group)
  return not is_mended(group, 0, 1, 0) and not is_merged(group)
end

---A stride that changes from one request to the next, as in a tree of sums, is not that of rows.
---@param group cudalua.tuning.Group
---@param facts cudalua.tuning.Facts
---@return string how, string advice
function patterns.shared(group, facts)
  local steps, lowest = steps_of(group.sample)
  local stride, size, is_narrow = usual_step(steps), group.amount, false
  local is_tile = MOVES_TILES[group.instruction]
  if not stride then
    return "with bank conflicts", "spread the lanes of a warp over the 32 banks of 4 bytes"
  elseif stride <= size then -- runs of neighbours, whose rows collide
    stride = steps[1] == stride and math.max(table.unpack(steps)) or stride
    local width = 1
    while steps[width] and steps[width] <= size do
      width = width + 1
    end
    stride, is_narrow = stride + (width - 1) * size, width == facts.launch.block[1]
  end
  local how = ("with bank conflicts, at a stride of %d bytes"):format(stride)
  local has_rows = (is_tile or stride >= 4 * size)
    and group.excess >= 0.75 * group.worst * group.requests
  local step = is_tile and MATRIX_ROW or math.max(size, WORD)
  for padding = step, has_rows and BANKS * WORD or 0, step do
    if is_mended(group, lowest, stride, padding) then
      local pad = is_tile and ("pad each row from %d to %d bytes"):format(stride, stride + padding)
        or ("pad each row from %d to %d elements of %s"):format(
          stride // size,
          (stride + padding) // size,
          words.counted(size, "byte")
        )
      return how, is_narrow and "make the block 32 threads wide, or " .. pad or pad
    end
  end
  return how,
    is_tile and "pad the rows by 16 bytes, or swizzle them"
      or "let neighbouring lanes take neighbouring elements"
end

return patterns
