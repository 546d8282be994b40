-- Lays out a plot: the axes that hold its series, the width of its bars, and its caption.
local axis = require "cudalua.plot.axis"
local downsample = require "cudalua.plot.downsample"

local MOST_MEASURED_BARS = 10000
local PADDING = 0.03 -- of an axis, so that no dot or bar touches the outline

---@class cudalua.plot.Series
---@field x cudalua.Array? Without it, x is 1, 2, 3, ...
---@field y cudalua.Array
---@field kind "line"|"scatter"|"bar"
---@field label string?
---@field colour string
---@field layer integer Its place in the graph's `layers`.
---@field bar? { shift: number, width: number, base: number } As fractions of the axes.

---@class cudalua.plot.Graph
---@field [integer] cudalua.plot.Series
---@field logx boolean?
---@field logy boolean?
---@field xlabel string?
---@field ylabel string?
---@field layers cudalua.plot.Series[] From the back: bars, lines, then dots.
---@field across cudalua.plot.Axis
---@field up cudalua.plot.Axis
---@field caption string

---The range of all the x or all the y that an axis can show.
---@param graph cudalua.plot.Graph
---@param key "x"|"y"
---@return cudalua.plot.Range
---@return boolean whole Whether its ticks must be at whole numbers.
local function measure(graph, key)
  local log = graph["log" .. key]
  local all, whole = { missing = 0, positive = log }, true
  for _, series in ipairs(graph) do
    local a = series[key]
    local range = a and downsample.range(a, log) or { low = 1, high = math.max(series.y.size, 1) }
    downsample.include(all, range.low, range.high)
    all.missing = all.missing + (range.missing or 0)
    whole = whole and not (a and (key == "x" and series.kind ~= "bar" or a.dtype:find "float"))
  end
  return all, whole
end

---The least distance between two bars of a series, in the units of an axis.
---@param bars cudalua.plot.Series[]
---@param across cudalua.plot.Axis
---@return number
local function least_gap(bars, across)
  local span = across.high - across.low
  local least = math.min(span, 1e300)
  for _, series in ipairs(bars) do
    local count, places = series.y.size, {}
    if count > MOST_MEASURED_BARS then
      least, count = math.min(least, span / count), 0
    end
    local xs = series.x and count > 0 and downsample.values(series.x)
    for i = 1, count do
      local place = axis.place(across, xs and xs[i] or i)
      places[#places + 1] = math.abs(place) < math.huge and place or nil
    end
    table.sort(places)
    for i = 2, #places do
      least = places[i] > places[i - 1] and math.min(least, places[i] - places[i - 1]) or least
    end
  end
  return least
end

---Bars rise from 0, or from the bottom of a log axis. Those of several series stand side by side.
---@param graph cudalua.plot.Graph
---@param bars cudalua.plot.Series[]
local function place_bars(graph, bars)
  local across, up = graph.across, graph.up
  local gap = least_gap(bars, across)
  axis.widen(across, gap * 0.6, gap * 0.6)
  local room = axis.length(up, PADDING)
  axis.widen(
    up,
    up.log and math.max(room, 0.3) or up.low < 0 and room or 0,
    (up.log or up.high > 0) and room or 0
  )
  local width = 0.4 * gap / axis.length(across, 0.5) / #bars
  for i, series in ipairs(bars) do
    local base = up.log and 0 or axis.fraction(up, 0)
    series.bar = { shift = (i - 1 - #bars / 2) * width, width = width, base = base }
  end
end

---Fills in the rest of a graph that has its series and options.
---@param graph cudalua.plot.Graph
return function(graph)
  local points, bars, has_x, has_dots = 0, {}, false, false
  for _, series in ipairs(graph) do
    points, has_x = points + series.y.size, has_x or series.x ~= nil
    has_dots = has_dots or series.kind == "scatter"
    bars[#bars + 1] = series.kind == "bar" and series or nil
  end
  graph.layers = {}
  for _, kind in ipairs { "bar", "line", "scatter" } do
    for _, series in ipairs(graph) do
      if series.kind == kind then
        series.layer = #graph.layers + 1
        graph.layers[series.layer] = series
      end
    end
  end
  local xs, whole_x = measure(graph, "x")
  local ys, whole_y = measure(graph, "y")
  graph.caption = ("%d point%s; y %s"):format(points, points == 1 and "" or "s", axis.describe(ys))
    .. (has_x and "; x " .. axis.describe(xs) or "")
  if #bars > 0 and not graph.logy then
    downsample.include(ys, 0, 0)
  end
  graph.across = (graph.logx and axis.logarithmic or axis.new)(xs.low, xs.high, whole_x)
  graph.up = (graph.logy and axis.logarithmic or axis.new)(ys.low, ys.high, whole_y)
  for _, range in ipairs(has_dots and { graph.across, graph.up } or {}) do
    axis.widen(range, axis.length(range, PADDING), axis.length(range, PADDING))
  end
  if #bars > 0 then
    place_bars(graph, bars)
  end
end
