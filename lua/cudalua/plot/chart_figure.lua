-- Draws a plot on a figure.
local axis = require "cudalua.plot.axis"
local downsample = require "cudalua.plot.downsample"
local figure = require "cudalua.plot.figure"

local WIDTH, HEIGHT = 640, 360 -- of the area inside the axes
local ROW = 20 -- the height of a line of text
local GRID = "\xdd\xdd\xdd"

---The points of a series as lines, which break where a point cannot be drawn. Only the kind "line"
---joins them.
---@param graph cudalua.plot.Graph
---@param series cudalua.plot.Series
---@return number[][]
local function exact_lines(graph, series)
  local xs, lines, line = series.x and downsample.values(series.x), {}, nil
  for i, value in ipairs(downsample.values(series.y)) do
    local x = axis.fraction(graph.across, xs and xs[i] or i) * WIDTH
    local y = (1 - axis.fraction(graph.up, value)) * HEIGHT
    if (x + y) * 0 ~= 0 then
      line = nil
    elseif line and series.kind == "line" then
      line[#line + 1], line[#line + 2] = x, y
    else
      line = { x, y }
      lines[#lines + 1] = line
    end
  end
  return lines
end

---For many points, the device rasterizes the series. Each vertical run of dots becomes one line.
---@param graph cudalua.plot.Graph
---@param series cudalua.plot.Series
---@return number[][]
local function traced_lines(graph, series)
  local lines, density = {}, series.kind == "line" and 2 or 1
  local columns = downsample.trace(graph, series, WIDTH * density + 1, HEIGHT * density + 1)
  for column, dots in ipairs(columns) do
    local x = (column - 1) / density
    for first, after in dots:gmatch "()\1+()" do
      lines[#lines + 1] = { x, HEIGHT - (first - 1) / density, x, HEIGHT - (after - 2) / density }
    end
  end
  return lines
end

---@param drawn cudalua.plot.Figure
---@param graph cudalua.plot.Graph
---@param series cudalua.plot.Series
local function draw_series(drawn, graph, series)
  local count, bar = series.y.size, series.bar
  local is_exact = count <= drawn.MOST_POINTS
  local lines = (is_exact and exact_lines or traced_lines)(graph, series)
  if not (bar and is_exact) then
    local thickness = series.kind ~= "scatter" and 1.5 or count <= 500 and 6 or 3
    drawn:stroke(lines, series.colour, thickness)
    return
  end
  local base = (1 - bar.base) * HEIGHT
  for _, point in ipairs(lines) do
    local x, y = point[1] + bar.shift * WIDTH, point[2]
    drawn:fill(x, math.min(y, base), bar.width * WIDTH, math.abs(y - base), series.colour)
  end
end

---@param drawn cudalua.plot.Figure
---@param graph cudalua.plot.Graph
---@param side cudalua.plot.Tick[]
local function draw_grid(drawn, graph, side)
  drawn:fill(0, 0, WIDTH, HEIGHT, figure.PAPER)
  for _, tick in ipairs(axis.ticks_across(graph.across, WIDTH / figure.LETTER)) do
    local x = math.min(tick.fraction * WIDTH, WIDTH - 1)
    drawn:fill(x, 0, 1, HEIGHT, GRID)
    drawn:write(x, HEIGHT + 18, tick.label)
  end
  for _, tick in ipairs(side) do
    local y = math.min((1 - tick.fraction) * HEIGHT, HEIGHT - 1)
    drawn:fill(0, y, WIDTH, 1, GRID)
    drawn:write(-8, y + 5, tick.label, "end")
  end
end

---The legend stands beside the axes, where it hides nothing.
---@param drawn cudalua.plot.Figure
---@param labelled cudalua.plot.Series[]
local function draw_legend(drawn, labelled)
  for i, series in ipairs(labelled) do
    local x, y = WIDTH + 24, i * ROW - 10
    if series.bar then
      drawn:fill(x - 8, y - 5, 16, 10, series.colour)
    elseif series.kind == "line" then
      drawn:stroke({ { x - 8, y, x + 8, y } }, series.colour, 2)
    else
      drawn:stroke({ { x, y } }, series.colour, 6)
    end
    drawn:write(x + 16, y + 5, series.label, "start")
  end
end

---@param graph cudalua.plot.Graph
---@param output cudalua.plot.Output
---@return cudalua.plot.Figure
return function(graph, output)
  local side, labelled, right = axis.ticks(graph.up, 8), {}, 44
  for _, series in ipairs(graph) do
    labelled[#labelled + 1] = series.label and series
    right = math.max(right, 48 + figure.width_of(series.label))
  end
  local left = axis.widest(side) * figure.LETTER + 16 + (graph.ylabel and ROW or 0)
  local below = { graph.xlabel } -- the lines under the ticks' labels
  local fits = figure.width_of(graph.caption) < WIDTH + 2 * math.min(left, right)
  for line in graph.caption:gmatch(fits and ".+" or "[^; ][^;]*") do
    below[#below + 1] = line
  end
  local bottom = math.max((#below + 1) * ROW, #labelled * ROW - HEIGHT) + 14
  local drawn =
    figure.new(output, WIDTH, HEIGHT, { left = left, top = 16, right = right, bottom = bottom })
  draw_grid(drawn, graph, side)
  for _, series in ipairs(graph.layers) do
    draw_series(drawn, graph, series)
  end
  draw_legend(drawn, labelled)
  for i, line in ipairs(below) do
    drawn:write(WIDTH // 2, HEIGHT + (i + 1) * ROW, line)
  end
  if graph.ylabel then
    drawn:write(ROW - left, HEIGHT // 2, graph.ylabel, "turned")
  end
  return drawn
end
