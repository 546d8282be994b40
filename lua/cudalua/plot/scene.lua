-- Turns the array that cuda.show was given into colours, at any size.
local axis = require "cudalua.plot.axis"
local colormap = require "cudalua.plot.colormaps"
local downsample = require "cudalua.plot.downsample"

---@class cudalua.plot.Scene
---@field values cudalua.Array Rows × columns × channels.
---@field range cudalua.plot.Range
---@field scale cudalua.plot.Axis The range of values that is mapped to the levels 0 to 255.
---@field palette string[]? A heat map's colormap; nil for an image of several channels.
---@field across cudalua.plot.Axis
---@field down cudalua.plot.Axis
local Scene = {}
Scene.__index = Scene

---The colour of a cell with no finite value, a magenta that is in no colormap.
Scene.MISSING = "\xf0\x1e\xdc"

local white_of = { uint8 = 255, uint16 = 65535 }

---@param values cudalua.Array
---@param colormap_name any
---@param range number[]? The values at the ends of the scale.
---@return cudalua.plot.Scene
function Scene.new(values, colormap_name, range)
  local rows, columns, channels = table.unpack(values.shape)
  local dtype = tostring(values.dtype)
  local scene = setmetatable({ values = values }, Scene)
  if channels == 1 then
    local grey = white_of[dtype] or dtype == "bool"
    scene.palette =
      colormap(colormap_name == nil and (grey and "gray" or "viridis") or colormap_name)
  end
  scene.range = downsample.range(values)
  local low, high = scene.range.low, scene.range.high
  if range then
    low, high = range[1], range[2]
  elseif channels > 1 then -- an image with floats outside 0 to 1 is scaled to fit
    low, high = math.min(low or 0, 0), math.max(high or 0, white_of[dtype] or 1)
  end
  scene.scale = axis.new(low, high, not dtype:find "float")
  scene.across, scene.down = axis.new(0.5, columns + 0.5, true), axis.new(0.5, rows + 0.5, true)
  return scene
end

---The size at which to draw. It keeps the aspect ratio, and magnifies only by a whole factor, but
---no side is less than an eighth of its limit.
---@param most_height integer
---@param most_width integer
---@return integer height
---@return integer width
function Scene:fit(most_height, most_width)
  local rows, columns = table.unpack(self.values.shape)
  local zoom = math.min(most_height / rows, most_width / columns)
  zoom = zoom > 1 and math.floor(zoom) or zoom
  local function side(extent, most)
    return math.max(math.floor(extent * zoom + 0.5), most // 8, 1)
  end
  return side(rows, most_height), side(columns, most_width)
end

---@param value number
---@return integer # From 0 to 255.
function Scene:level(value)
  return math.floor(math.min(math.max(axis.fraction(self.scale, value), 0), 1) * 255 + 0.5)
end

---@param cells number[]
---@param at integer
---@param channels integer
---@param backdrop integer The grey level behind a pixel that is not opaque.
---@return string
function Scene:colour(cells, at, channels, backdrop)
  for i = at, at + channels - 1 do
    if cells[i] ~= cells[i] then
      return Scene.MISSING
    end
  end
  if self.palette then
    return self.palette[self:level(cells[at])]
  end
  local step = channels > 2 and 1 or 0
  local alpha = channels % 2 == 0 and self:level(cells[at + channels - 1]) or 255
  local behind = backdrop * (255 - alpha)
  return string.char(
    (self:level(cells[at]) * alpha + behind) // 255,
    (self:level(cells[at + step]) * alpha + behind) // 255,
    (self:level(cells[at + 2 * step]) * alpha + behind) // 255
  )
end

---@param height integer
---@param width integer
---@return string[] # Row by row.
function Scene:colours(height, width)
  local rows, columns, channels = table.unpack(self.values.shape)
  rows, columns = math.min(rows, height), math.min(columns, width)
  local cells, small, colours = downsample.shrink(self.values, rows, columns), {}, {}
  for i = 0, rows * columns - 1 do
    local chequer = (i // columns // 8 + i % columns // 8) % 2 == 0 and 255 or 204
    small[i] = self:colour(cells, i * channels + 1, channels, chequer)
  end
  for i = 0, height * width - 1 do
    colours[i + 1] = small[i // width * rows // height * columns + i % width * columns // width]
  end
  return colours
end

return Scene
