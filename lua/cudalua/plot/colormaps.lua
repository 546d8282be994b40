-- Colours for the values from 0 to 1. A colour is a string of its red, green and blue bytes.
local core = require "cudalua.core"

-- Evenly spaced colours, interpolated linearly. Viridis, inferno and magma are by
-- Stéfan van der Walt, Nathaniel Smith and Eric Firing (CC0); coolwarm is Kenneth Moreland's.
local stops = {
  viridis = "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
  inferno = "000004 210c4a 57106e 8a226a bc3754 e45a31 f98e09 f9cb35 fcffa4",
  magma = "000004 1d1147 51127c 832681 b73779 e75263 fc8961 fec488 fcfdbf",
  coolwarm = "3b4cc0 6282ea 8db0fe b9d0f9 dddddd f5c4ac f4987a dd5f4b b40426",
  gray = "000000 ffffff",
  grey = "000000 ffffff",
}

---@param name any
---@return string[] # The colours of the levels 0 to 255.
return function(name)
  if not stops[name] then
    local names = '"viridis", "inferno", "magma", "coolwarm" or "gray"'
    core.raise(("cuda.show: colormap needs %s, got %s"):format(names, core.describe(name)))
  end
  local bytes, colours = {}, {}
  for hex in stops[name]:gmatch "%x%x" do
    bytes[#bytes + 1] = tonumber(hex, 16)
  end
  local gaps = #bytes // 3 - 1
  for level = 0, 255 do
    local stop = math.min(level * gaps // 255, gaps - 1)
    local share, colour = level * gaps / 255 - stop, ""
    for at = 3 * stop + 1, 3 * stop + 3 do
      colour = colour
        .. string.char(math.floor(bytes[at] + (bytes[at + 3] - bytes[at]) * share + 0.5))
    end
    colours[level] = colour
  end
  return colours
end
