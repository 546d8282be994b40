-- cuda.plot: a line through points, in the terminal or as SVG.
local axis = require "cudalua.plot.axis"
local core = require "cudalua.core"
local draw_svg = require "cudalua.plot.chart_svg"
local files = require "cudalua.io.files"
local frame = require "cudalua.plot.frame"
local downsample = require "cudalua.plot.downsample"

local FUNCTION_NAME = "cuda.plot"
local MOST_ROWS = 20

---@class cudalua.plot.Graph
---@field x cudalua.Array? Without it, x is 1, 2, 3, ...
---@field y cudalua.Array
---@field across cudalua.plot.Axis
---@field up cudalua.plot.Axis
---@field title string?
---@field caption string

-- A Braille character has two columns of four dots. These are their bits, from the top.
local BRAILLE = 0x2800
local dot_bits = { { 0x01, 0x02, 0x04, 0x40 }, { 0x08, 0x10, 0x20, 0x80 } }

---The character for two columns of `downsample.trace`, from the dot at `top` down.
---@param left string
---@param right string
---@param top integer
---@return string
local function braille(left, right, top)
  local bits = 0
  for i = 1, 4 do
    bits = bits | left:byte(top + 1 - i) * dot_bits[1][i] | right:byte(top + 1 - i) * dot_bits[2][i]
  end
  return bits == 0 and " " or utf8.char(BRAILLE + bits)
end

---@param graph cudalua.plot.Graph
---@return string
local function draw_text(graph)
  local width, height = frame.room()
  height = math.min(height, MOST_ROWS)
  local columns, lines = downsample.trace(graph, 2 * width, 4 * height), {}
  for row = 1, height do
    local cells = {}
    for i = 1, width do
      cells[i] = braille(columns[2 * i - 1], columns[2 * i], 4 * (height + 1 - row))
    end
    lines[row] = table.concat(cells):gsub(" +$", "")
  end
  local side = axis.ticks(graph.up, math.max(height // 2, 2))
  for _, tick in ipairs(side) do
    tick.fraction = 1 - tick.fraction
  end
  local text, indent = frame.around(lines, width, graph.across, side)
  local title = graph.title and indent .. graph.title:gsub("[\0-\31\127]", " ") .. "\n" or ""
  return title .. text .. indent .. graph.caption .. "\n"
end

---@param value any
---@param name string
---@return cudalua.Array
local function read_series(value, name)
  local a = files.array_or_table(FUNCTION_NAME, value)
  if a.ndim == 0 or math.max(table.unpack(a.shape)) < a.size then
    local message = "%s: %s needs one axis, got shape {%s}; plot a row, or use cuda.show"
    core.raise(message:format(FUNCTION_NAME, name, table.concat(a.shape, ", ")))
  end
  return downsample.prepare(FUNCTION_NAME, a, { a.size })
end

---@param x cudalua.Array?
---@param y cudalua.Array
---@return cudalua.plot.Graph
local function measure(x, y)
  if x and x.size ~= y.size then
    core.raise(("%s: x has %d values, but y has %d"):format(FUNCTION_NAME, x.size, y.size))
  end
  local xs = x and downsample.range(x) or { low = 1, high = math.max(y.size, 1) }
  local ys = downsample.range(y)
  local caption = ("%d point%s; y %s"):format(y.size, y.size == 1 and "" or "s", axis.describe(ys))
  return {
    x = x,
    y = y,
    across = axis.new(xs.low, xs.high, not x),
    up = axis.new(ys.low, ys.high, not tostring(y.dtype):find "float"),
    caption = caption .. (x and "; x " .. axis.describe(xs) or ""),
  }
end

---@param first any
---@param second any
---@param options any
return function(first, second, options)
  local only_y = second == nil or type(second) == "table" and second[1] == nil and options == nil
  if only_y then
    first, second, options = nil, first, second or options
  end
  options = core.check_options(FUNCTION_NAME, options, { "title", "file" })
  if options.title ~= nil and type(options.title) ~= "string" then
    core.raise(
      ("%s: title needs a string, got %s"):format(FUNCTION_NAME, core.describe(options.title))
    )
  end
  local job = options.file ~= nil and files.job(FUNCTION_NAME, options.file)
  if job then
    job:check(job:extension() == "svg", "a plot is saved as SVG, so the name must end in .svg")
  end
  local x <close> = not only_y and read_series(first, "x") or nil
  local y <close> = read_series(second, "y")
  local graph = measure(x, y)
  graph.title = options.title
  if job then
    job:save { draw_svg(graph) }
  else
    io.write(draw_text(graph))
  end
end
