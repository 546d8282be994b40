-- cuda.plot: series of lines, dots and bars, in the terminal or as SVG or PNG.
local core = require "cudalua.core"
local downsample = require "cudalua.plot.downsample"
local draw_figure = require "cudalua.plot.chart_figure"
local draw_text = require "cudalua.plot.chart_text"
local figure = require "cudalua.plot.figure"
local files = require "cudalua.io.files"
local lay_out = require "cudalua.plot.graph"

local OPTIONS = { "title", "xlabel", "ylabel", "logx", "logy", "kind", "file", "format" }

local kinds = { line = true, scatter = true, bar = true }

local colours = { 0x1f62b4, 0xe07b10, 0x2a9440, 0xcc3038, 0x8a5cc0, 0x12a0b0, 0x8c5a40, 0xd860b0 }

---@param job cudalua.io.Job
---@param value any
---@param name string
---@return cudalua.Array
local function read_values(job, value, name)
  local a = files.array_or_table(job.function_name, value)
  if a.ndim == 0 or math.max(table.unpack(a.shape)) < a.size then
    local message = "%s needs one axis, got shape {%s}; plot a list of its rows, or use cuda.show"
    job:refuse(message, name, table.concat(a.shape, ", "))
  end
  return downsample.prepare(job.function_name, a, { a.size })
end

---@param job cudalua.io.Job
---@param options table
---@return string?
local function read_kind(job, options)
  if options.kind ~= nil and not kinds[options.kind] then
    job:refuse('kind needs "line", "scatter" or "bar", got %s', core.describe(options.kind))
  end
  return options.kind
end

---@param job cudalua.io.Job
---@param given any
---@param usual_kind string
---@return cudalua.plot.Series
local function read_series(job, given, usual_kind)
  given = core.class_of(given) == "array" and { y = given } or given
  if type(given) ~= "table" or given.y == nil then
    job:refuse("expected an array of values as y, in a table such as { x = a, y = b }")
  end
  core.check_options(job.function_name, given, { "x", "y", "label", "kind" })
  local kind, label = read_kind(job, given) or usual_kind, figure.text(job, given, "label")
  local x, y =
    given.x ~= nil and read_values(job, given.x, "x") or nil, read_values(job, given.y, "y")
  if x and kind == "bar" and x.size == y.size + 1 and y.size > 0 then -- a histogram's edges
    local halves = x:astype "float64" / 2
    x = halves:slice { 1, -2 } + halves:slice { 2, -1 }
  elseif x and x.size ~= y.size then
    job:refuse("x has %d values, but y has %d", x.size, y.size)
  end
  return { x = x, y = y, kind = kind, label = label }
end

---Whether a value is a table of named fields, as options and series are, and so no list of numbers.
---@param value any
---@return boolean
local function is_record(value)
  return type(value) == "table" and value[1] == nil and next(value) ~= nil
end

---Brings every form of the call to one: a list of series, the options and any surplus arguments.
---@param first any
---@param second any
---@param ... any
---@return any[] list, any ...
local function as_list(first, second, ...)
  if is_record(first) then
    return { first }, second, ...
  elseif type(first) == "table" and (is_record(first[1]) or core.class_of(first[1]) == "array") then
    return first, second, ...
  elseif second == nil then
    return { { y = first } }, ...
  elseif type(second) == "table" and second[1] == nil and ... == nil then
    return { { y = first } }, second, ...
  end
  return { { x = first or false, y = second } }, ...
end

---@param list any[]
---@param ... any
---@return string?
local function plot(list, ...)
  local job = files.memory_job "cuda.plot"
  local options = job:options(OPTIONS, ...)
  local output, kind = figure.output(job, options), read_kind(job, options) or "line"
  local graph = {
    xlabel = figure.text(job, options, "xlabel"),
    ylabel = figure.text(job, options, "ylabel"),
    logx = job:option(options, "logx", "boolean"),
    logy = job:option(options, "logy", "boolean"),
  }
  for key in pairs(list) do
    if not (math.type(key) and key >= 1 and key <= #list) then
      job:refuse("the list of series has %s as a key; options follow it", core.describe(key))
    end
  end
  for i = 1, #list do
    local about = #list > 1 and files.memory_job("cuda.plot: series " .. i) or job
    graph[i] = read_series(about, list[i], kind)
    graph[i].colour = (">I3"):pack(colours[(i - 1) % #colours + 1])
  end
  lay_out(graph)
  if output.format then
    return figure.deliver(draw_figure(graph, output))
  end
  io.write(draw_text(graph, output.title))
end

---@param ... any
---@return string?
return function(...)
  return core.scope(plot, as_list(core.without_edges(...)))
end
