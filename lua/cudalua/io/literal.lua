-- Reads the Python literals that NumPy writes in a header: dictionaries, lists, tuples, strings,
-- integers and booleans. Lists and tuples become Lua lists.

local MOST_DEPTH = 80 -- a nested struct takes two levels

local closers = { ["{"] = "}", ["["] = "]", ["("] = ")" }
local words = { True = true, False = false }

---Each reader gives a value and the position after it, or nothing.
---@alias cudalua.io.Reader fun(text: string, at: integer, depth: integer): any, integer?

---@type cudalua.io.Reader
local read_value

---The position after `mark`, if only spaces lie between `at` and it.
---@param text string
---@param at integer
---@param mark string
---@return integer? after
local function skip(text, at, mark)
  return text:match("^%s*%" .. mark .. "()", at)
end

---@type cudalua.io.Reader
local function read_items(text, at, depth)
  local opener = text:sub(at, at)
  local items, closer = {}, closers[opener]
  at = at + 1
  while not skip(text, at, closer) do
    local key, start = #items + 1, at ---@type any, integer?
    if opener == "{" then
      key, start = read_value(text, at, depth)
      start = start and skip(text, start, ":")
    end
    if not start then
      return nil
    end
    local value, after = read_value(text, start, depth)
    local following = after and (skip(text, after, ",") or skip(text, after, closer) and after)
    if not following then
      return nil
    end
    items[key], at = value, following
  end
  return items, skip(text, at, closer)
end

function read_value(text, at, depth)
  at = text:match("^%s*()", at)
  if closers[text:sub(at, at)] and depth < MOST_DEPTH then
    return read_items(text, at, depth + 1)
  end
  local _, quoted, after = text:match("^u?(['\"])(.-)%1()", at)
  if quoted then
    return quoted, after
  end
  local word, next_at = text:match("^([%w-]+)()", at)
  if words[word] ~= nil then
    return words[word], next_at
  end
  local digits = word and word:match "^(%-?%d+)L?$" -- Python 2 marked its long integers
  return digits and tonumber(digits), digits and next_at
end

---@param text string
---@return any # nil unless the text is one literal
return function(text)
  local value, after = read_value(text, 1, 0)
  if after and not text:find("%S", after) then
    return value
  end
  return nil
end
