-- A line plot as SVG.
local axis = require "cudalua.plot.axis"
local downsample = require "cudalua.plot.downsample"

local WIDTH, HEIGHT = 640, 360 -- of the area inside the axes
local TOP, RIGHT, BOTTOM = 44, 44, 56
local LETTER = 7 -- the approximate width of a digit
local MOST_EXACT_POINTS = 10000
local DOTS_PER_UNIT = 2

local entities = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" }

---Control characters become spaces, as XML forbids them. Text that is not UTF-8 is read as Latin-1.
---@param text string
---@return string
local function escape(text)
  if not utf8.len(text) then
    text = text:gsub("[\x80-\xff]", function(byte)
      return utf8.char(byte:byte())
    end)
  end
  return (text:gsub("\xef\xbf[\xbe\xbf]", " "):gsub("[\0-\31]", " "):gsub("[<>&]", entities))
end

---@param value number
---@return string
local function coordinate(value)
  return axis.text(math.floor(value * 100 + 0.5) / 100)
end

---Each piece of the line starts with a segment of length 0, so that a lone point shows as a dot.
---@param graph cudalua.plot.Graph
---@return string
local function exact_path(graph)
  local function values(a)
    local numbers <close> = a:astype "float64"
    return numbers:totable()
  end
  local xs, steps, joined = graph.x and values(graph.x), {}, false
  for i, y in ipairs(values(graph.y)) do
    local x = xs and xs[i] or i
    local finite = math.abs(x) < math.huge and math.abs(y) < math.huge
    if finite then
      local left = coordinate(axis.fraction(graph.across, x) * WIDTH)
      local top = coordinate((1 - axis.fraction(graph.up, y)) * HEIGHT)
      steps[#steps + 1] = (joined and "L%s %s" or "M%s %sh0"):format(left, top)
    end
    joined = finite
  end
  return table.concat(steps)
end

---For many points, the device rasterizes the line. Each vertical run of dots becomes one segment.
---@param graph cudalua.plot.Graph
---@return string
local function traced_path(graph)
  local steps = {}
  local columns = downsample.trace(graph, WIDTH * DOTS_PER_UNIT + 1, HEIGHT * DOTS_PER_UNIT + 1)
  for column, dots in ipairs(columns) do
    for first, after in dots:gmatch "()\1+()" do
      steps[#steps + 1] = ("M%s %sv-%s"):format(
        coordinate((column - 1) / DOTS_PER_UNIT),
        coordinate(HEIGHT - (first - 1) / DOTS_PER_UNIT),
        coordinate((after - 1 - first) / DOTS_PER_UNIT)
      )
    end
  end
  return table.concat(steps)
end

---@param graph cudalua.plot.Graph
---@return string
return function(graph)
  local lines = {}
  local function add(format, ...)
    lines[#lines + 1] = format:format(...)
  end
  local side = axis.ticks(graph.up, 8)
  local left = axis.widest(side) * LETTER + 24
  local width, height = left + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM
  add '<?xml version="1.0" encoding="UTF-8"?>'
  add('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"', width, height)
  add('  viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">', width, height)
  add('<rect width="%d" height="%d" fill="white"/>', width, height)
  add('<g transform="translate(%d %d)" text-anchor="middle">', left, TOP)
  if graph.title then
    add('<text x="%d" y="-16" font-size="16">%s</text>', WIDTH // 2, escape(graph.title))
  end
  for _, tick in ipairs(axis.ticks_across(graph.across, WIDTH / LETTER)) do
    local x = coordinate(tick.fraction * WIDTH)
    add('<path d="M%s 0v%d" stroke="#ddd"/>', x, HEIGHT + 4)
    add('<text x="%s" y="%d">%s</text>', x, HEIGHT + 18, tick.label)
  end
  for _, tick in ipairs(side) do
    local y = (1 - tick.fraction) * HEIGHT
    add('<path d="M-4 %sH%d" stroke="#ddd"/>', coordinate(y), WIDTH)
    add('<text x="-8" y="%s" text-anchor="end">%s</text>', coordinate(y + 4), tick.label)
  end
  add('<rect width="%d" height="%d" fill="none" stroke="#666"/>', WIDTH, HEIGHT)
  add('<text x="%d" y="%d" fill="#555">%s</text>', WIDTH // 2, HEIGHT + 42, graph.caption)
  add '<path fill="none" stroke="#1f62b4" stroke-width="1.5" stroke-linecap="round"'
  local path = graph.y.size <= MOST_EXACT_POINTS and exact_path(graph) or traced_path(graph)
  add('  stroke-linejoin="round" d="%s"/>', path)
  add "</g>\n</svg>\n"
  return table.concat(lines, "\n")
end
