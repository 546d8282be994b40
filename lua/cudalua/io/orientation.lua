-- Turns a JPEG upright. A camera stores its sensor's rows as they are, and records the orientation
-- in the Exif data.

local ORIENTATION_TAG = 0x0112

---@param tiff string
---@return integer?
local function find_in_tiff(tiff)
  local order = tiff:sub(1, 2) == "II" and "<" or ">"
  local directory = #tiff >= 8 and string.unpack(order .. "I4", tiff, 5) or #tiff
  local count = directory + 2 <= #tiff and string.unpack(order .. "I2", tiff, directory + 1) or 0
  for at = directory + 3, math.min(directory + 12 * count, #tiff - 11), 12 do
    local tag, _, _, value = string.unpack(order .. "I2I2I4I2", tiff, at)
    if tag == ORIENTATION_TAG then
      return value
    end
  end
end

---@param jpeg string
---@return integer?
local function find_orientation(jpeg)
  local at = 3
  while jpeg:find("^\xff[\xc0-\xd9\xdb-\xfe]..", at) do -- the segments before the first scan
    local after = at + 2 + string.unpack(">I2", jpeg, at + 2)
    if jpeg:find("^\xff\xe1..Exif\0\0", at) then
      return find_in_tiff(jpeg:sub(at + 10, after - 1))
    end
    at = after
  end
end

local forwards, backwards = {}, { -1, 1, -1 }

---For each Exif orientation: the slices of the rows and the columns, and whether to transpose.
local turns = {
  [2] = { forwards, backwards },
  [3] = { backwards, backwards },
  [4] = { backwards, forwards },
  [5] = { forwards, forwards, swap = true },
  [6] = { backwards, forwards, swap = true },
  [7] = { backwards, backwards, swap = true },
  [8] = { forwards, backwards, swap = true },
}

---Gives the picture upright. If that is a copy, `stored` is freed.
---@param stored cudalua.Array
---@param jpeg string
---@return cudalua.Array
return function(stored, jpeg)
  local turn = turns[find_orientation(jpeg)]
  if not turn then
    return stored
  end
  local old <close> = stored
  local view = old:slice(turn[1], turn[2])
  return (turn.swap and view:transpose { 2, 1, view.ndim == 3 and 3 or nil } or view):copy()
end
