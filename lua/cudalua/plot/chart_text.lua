-- Draws a plot in the terminal.
local axis = require "cudalua.plot.axis"
local downsample = require "cudalua.plot.downsample"
local frame = require "cudalua.plot.frame"

local MOST_ROWS = 20

-- A Braille character has two columns of four dots. These are their bits, from the top.
local BRAILLE = 0x2800
local dot_bits = { { 0x01, 0x02, 0x04, 0x40 }, { 0x08, 0x10, 0x20, 0x80 } }

-- Without colour, the series in front of the first layer are told apart by these.
local SYMBOLS = "*o+x#@%&="

---The dots of one character in two columns of `downsample.trace`, from the dot at `top` down.
---@param left string
---@param right string
---@param top integer
---@return integer
local function braille(left, right, top)
  local bits = 0
  for i = 1, 4 do
    bits = bits | left:byte(top + 1 - i) * dot_bits[1][i] | right:byte(top + 1 - i) * dot_bits[2][i]
  end
  return bits
end

---@param graph cudalua.plot.Graph
---@param series cudalua.plot.Series
---@return fun(bits: integer): string # Gives that series' character for some dots.
local function painter(graph, series)
  local code, at = #graph > 1 and frame.colour_code(), (series.layer - 2) % #SYMBOLS + 1
  local format = code and "\27[38;" .. code(series.colour) .. "m%s\27[0m" or "%s"
  return function(bits)
    return format:format(
      (code or series.layer == 1) and utf8.char(BRAILLE + bits) or SYMBOLS:sub(at, at)
    )
  end
end

---@param graph cudalua.plot.Graph
---@param width integer
---@param height integer
---@return string[] # From the top.
local function draw_lines(graph, width, height)
  local cells, lines = {}, {}
  for _, series in ipairs(graph.layers) do
    local columns, paint =
      downsample.trace(graph, series, 2 * width, 4 * height), painter(graph, series)
    for at = 0, width * height - 1 do
      local column = at % width * 2
      local bits = braille(columns[column + 1], columns[column + 2], 4 * (height - at // width))
      cells[at + 1] = bits > 0 and paint(bits) or cells[at + 1] or " "
    end
  end
  for row = 1, height do
    lines[row] = table.concat(cells, "", (row - 1) * width + 1, row * width):gsub(" +$", "")
  end
  return lines
end

---@param graph cudalua.plot.Graph
---@param title string?
---@return string
return function(graph, title)
  local width, height = frame.room()
  height = math.min(height, MOST_ROWS)
  local side = axis.ticks(graph.up, math.max(height // 2, 2))
  for _, tick in ipairs(side) do
    tick.fraction = 1 - tick.fraction
  end
  local text, indent = frame.around(draw_lines(graph, width, height), width, graph.across, side)
  local lines = { title and indent .. title }
  lines[#lines + 1] = graph.ylabel
  lines[#lines + 1] = text:sub(1, -2)
  lines[#lines + 1] = graph.xlabel
    and indent .. (" "):rep((width - utf8.len(graph.xlabel)) // 2) .. graph.xlabel
  for _, series in ipairs(graph) do
    lines[#lines + 1] = series.label
      and indent .. painter(graph, series)(0x36) .. " " .. series.label
  end
  return table.concat(lines, "\n") .. "\n" .. indent .. graph.caption .. "\n"
end
