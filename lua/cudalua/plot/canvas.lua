-- A figure as PNG: an RGB image to draw on. See figure.lua for what its methods do.
local core = require "cudalua.core"
local lines_of_text = require "cudalua.plot.font"

---@class cudalua.plot.Canvas: cudalua.plot.Figure
---@field pixels string[]
local Canvas = { MOST_POINTS = 2000 }
Canvas.__index = Canvas

local floor, max, min = math.floor, math.max, math.min

function Canvas:start()
  self.pixels = {}
end

function Canvas:fill(left, top, width, height, colour)
  local pixels, x, y = self.pixels, self.left + left + 0.5, self.top + top + 0.5
  local first, last = max(floor(x), 0), min(max(floor(x + width) - 1, floor(x)), self.width - 1)
  for row = max(floor(y), 0), min(floor(y + height), self.height) - 1 do
    for at = row * self.width + first + 1, row * self.width + last + 1 do
      pixels[at] = colour
    end
  end
end

function Canvas:image(width, height, colours)
  for y = 0, height - 1 do
    local start = (self.top + y) * self.width + self.left + 1
    table.move(colours, y * width + 1, (y + 1) * width, start, self.pixels)
  end
end

---Notes how much of each pixel a segment with round ends covers. Pixels are at whole coordinates.
---@param cover table<integer, number>
---@param reach number The distance from the segment at which the cover falls to 0.
---@param x number
---@param y number
---@param dx number
---@param dy number
function Canvas:cover(cover, reach, x, y, dx, dy)
  local square = dx * dx + dy * dy + 1e-9
  local top, bottom = floor(min(y, y + dy) - reach) + 1, floor(max(y, y + dy) + reach)
  for row = max(top, 0), min(bottom, self.height - 1) do
    local from = dy == 0 and x or x + dx * min(max((row - reach - y) / dy, 0), 1)
    local to = dy == 0 and x + dx or x + dx * min(max((row + reach - y) / dy, 0), 1)
    local left, right = floor(min(from, to) - reach) + 1, floor(max(from, to) + reach)
    for column = max(left, 0), min(right, self.width - 1) do
      local along = ((column - x) * dx + (row - y) * dy) / square
      along = along < 0 and 0 or along > 1 and 1 or along
      local share = reach - ((column - x - along * dx) ^ 2 + (row - y - along * dy) ^ 2) ^ 0.5
      local at = row * self.width + column + 1
      if share > (cover[at] or 0) then
        cover[at] = share
      end
    end
  end
end

function Canvas:stroke(lines, colour, thickness)
  local cover, pixels = {}, self.pixels
  for _, line in ipairs(lines) do
    for i = 1, max(#line - 2, 1), 2 do
      local x, y = line[i], line[i + 1]
      local dx, dy = (line[i + 2] or x) - x, (line[i + 3] or y) - y
      self:cover(cover, (thickness + 1) / 2, self.left + x, self.top + y, dx, dy)
    end
  end
  local red, green, blue = colour:byte(1, 3)
  for at, share in pairs(cover) do
    local r, g, b = pixels[at]:byte(1, 3)
    pixels[at] = share >= 1 and colour
      or string.char(
        r + (red - r) * share // 1,
        g + (green - g) * share // 1,
        b + (blue - b) * share // 1
      )
  end
end

function Canvas:write(x, y, text, style)
  local lines, width, missing = lines_of_text(text, style == "title" and 2 or 1.5)
  if missing then
    local message = '%s: the font of a PNG lacks "%s", and shows a box; an SVG can hold any text'
    core.warn("font", message:format(self.job.function_name, missing))
  end
  local shift = style == "start" and 0 or style == "end" and width or width // 2
  x, y = floor(x), floor(y) - 1 -- on whole pixels, upright strokes are sharp
  for _, line in ipairs(lines) do
    for i = 1, #line, 2 do
      local along, up = line[i] - shift, line[i + 1]
      if style == "turned" then
        along, up = -up, along
      end
      line[i], line[i + 1] = x + along, y - up
    end
  end
  self:stroke(lines, "\x20\x20\x20", style == "title" and 1.5 or 1.2)
end

---@param job cudalua.io.Job
---@param width integer
---@param height integer
---@param colours string[]
---@return string png
function Canvas.encode(job, width, height, colours)
  local picture = { height = height, width = width, channels = 3, dtype = "uint8" }
  picture.pixels = table.concat(colours)
  return (job:check(job:codecs().encode(picture, "png")))
end

function Canvas:bytes()
  return Canvas.encode(self.job, self.width, self.height, self.pixels)
end

return Canvas
