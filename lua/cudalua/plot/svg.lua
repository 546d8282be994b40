-- A figure as SVG. See figure.lua for what its methods do.
local Canvas = require "cudalua.plot.canvas"
local axis = require "cudalua.plot.axis"

---@class cudalua.plot.Svg: cudalua.plot.Figure
---@field lines string[]
local Svg = { MOST_POINTS = 10000 }
Svg.__index = Svg

local entities = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" }

local attributes_of = {
  start = ' text-anchor="start"',
  ["end"] = ' text-anchor="end"',
  title = ' font-size="16"',
  turned = ' transform="rotate(-90)"',
}

local BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

---@param value number
---@return string
local function number(value)
  return axis.text(math.floor(value * 100 + 0.5) / 100)
end

---@param colour string
---@return string
local function hex(colour)
  return ("#%02x%02x%02x"):format(colour:byte(1, 3))
end

---@param bytes string One to three.
---@return string
local function base64(bytes)
  local bits, text = (">I3"):unpack(bytes .. "\0\0"), ""
  for i = 0, 3 do
    local digit = (bits >> 18 - 6 * i & 63) + 1
    text = text .. (i <= #bytes and BASE64:sub(digit, digit) or "=")
  end
  return text
end

---@param format string
---@param ... any
function Svg:add(format, ...)
  self.lines[#self.lines + 1] = format:format(...)
end

function Svg:start()
  local width, height = self.width, self.height
  self.lines = { '<?xml version="1.0" encoding="UTF-8"?>' }
  self:add('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"', width, height)
  self:add('  viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">', width, height)
  self:add('<g transform="translate(%d %d)" text-anchor="middle">', self.left, self.top)
end

function Svg:fill(left, top, width, height, colour)
  local format = '<rect x="%s" y="%s" width="%s" height="%s" fill="%s"/>'
  self:add(format, number(left), number(top), number(width), number(height), hex(colour))
end

function Svg:image(width, height, colours)
  local png = Canvas.encode(self.job, width, height, colours)
  self:add(
    '<image xmlns:xlink="http://www.w3.org/1999/xlink" width="%d" height="%d"',
    width,
    height
  )
  self:add('  style="image-rendering:pixelated"')
  self:add('  xlink:href="data:image/png;base64,%s"/>', png:gsub("..?.?", base64))
end

---A line starts with a segment of length 0, so that a lone point shows as a dot. Many points come
---as upright lines, so those have a short form.
function Svg:stroke(lines, colour, thickness)
  local steps = {}
  for _, line in ipairs(lines) do
    local upwards = #line == 4 and line[1] == line[3] and line[2] >= line[4]
    local rest = upwards and "v-" .. number(line[2] - line[4]) or "h0"
    steps[#steps + 1] = ("M%s %s%s"):format(number(line[1]), number(line[2]), rest)
    for i = 3, upwards and 0 or #line, 2 do
      steps[#steps + 1] = ("L%s %s"):format(number(line[i]), number(line[i + 1]))
    end
  end
  self:add('<path fill="none" stroke="%s" stroke-width="%s"', hex(colour), number(thickness))
  self:add('  stroke-linecap="round" stroke-linejoin="round" d="%s"/>', table.concat(steps))
end

function Svg:write(x, y, text, style)
  if style == "turned" then
    x, y = -y, x
  end
  local attributes, escaped = attributes_of[style] or "", text:gsub("[<>&]", entities)
  self:add('<text x="%s" y="%s"%s>%s</text>', number(x), number(y), attributes, escaped)
end

function Svg:bytes()
  return table.concat(self.lines, "\n") .. "\n</g>\n</svg>\n"
end

return Svg
