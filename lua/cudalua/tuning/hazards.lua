-- Words the races and the reads of unwritten memory that the emulator has found.
local words = require "cudalua.tuning.words"

local FIXES = {
  race = {
    global = "use atomics, write to another array, or leave one of the two to a later launch",
    shared = "put a barrier between them, or use atomics",
  },
  unwritten = {
    global = "make the array with `cuda.zeros`, or write all that is read",
    shared = "write it first, with a barrier before the read",
    ["local"] = "give the variable a value first",
  },
}

---@param access table
---@return string
local function verb(access)
  return access.atomic and "updates" or access.writes and "writes" or "reads"
end

---@param access table
---@param launch cudalua.tuning.Trial
---@return string
local function thread(access, launch)
  local function place(at, sizes)
    local axes = sizes[3] > 1 and 3 or sizes[2] > 1 and 2 or 1
    return axes > 1 and "(" .. table.concat(at, ", ", 1, axes) .. ")" or at[1]
  end
  return ("thread %s of block %s"):format(
    place(access.thread, launch.block),
    place(access.block, launch.grid)
  )
end

---@param hazard table
---@param file string
---@param launch cudalua.tuning.Trial
---@return string
local function sentence(hazard, file, launch)
  local access, other = hazard.access, hazard.other
  local name = hazard.name == "" and hazard.space .. " memory"
    or ("`%s%s`"):format(hazard.name, hazard.index and "[" .. hazard.index .. "]" or "")
  local fault = other
      and ("in a race with %s, where %s %s it"):format(
        words.place(other, file),
        thread(other, launch),
        verb(other)
      )
    or "which nothing has written"
  return ("%s %s %s in %s, %s (%s); %s"):format(
    words.place(access, file),
    verb(access),
    name,
    thread(access, launch),
    fault,
    words.counted(hazard.count, "time"),
    FIXES[hazard.kind][hazard.space]
  )
end

---@param hazards table[] from `core.find_hazards`
---@param kernel string its name; the library's own kernels copy its views
---@param file string
---@param is_lua boolean its indices are not offsets, so an offset would mislead
---@param launch cudalua.tuning.Trial
---@return string[] races first, and then the most frequent
return function(hazards, kernel, file, is_lua, launch)
  local own, sentences = {}, {}
  for i, hazard in ipairs(hazards) do
    hazard.order, hazard.index = i, not is_lua and hazard.index
    own[#own + 1] = kernel:sub(1, #hazard.kernel) == hazard.kernel and hazard or nil
  end
  table.sort(own, function(a, b)
    if a.kind ~= b.kind then
      return a.kind == "race"
    end
    return a.count > b.count or a.count == b.count and a.order < b.order
  end)
  for i, hazard in ipairs(own) do
    sentences[i] = sentence(hazard, file, launch)
  end
  return sentences
end
