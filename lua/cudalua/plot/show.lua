-- cuda.show: an image or a heat map, in the terminal or as SVG or PNG.
local Scene = require "cudalua.plot.scene"
local axis = require "cudalua.plot.axis"
local colormap = require "cudalua.plot.colormaps"
local core = require "cudalua.core"
local draw_figure = require "cudalua.plot.show_figure"
local figure = require "cudalua.plot.figure"
local files = require "cudalua.io.files"
local frame = require "cudalua.plot.frame"
local downsample = require "cudalua.plot.downsample"

local FUNCTION_NAME = "cuda.show"
local SHADES = " .:-=+*#%@"
local SCALE_LENGTH = 30

---Gives the terminal text of one character that shows two pixels, one above the other.
---@alias cudalua.plot.Painter fun(upper: string, lower: string): string

---@type cudalua.plot.Painter
local function paint_shade(upper, lower)
  if upper == Scene.MISSING or lower == Scene.MISSING then
    return "?"
  end
  local sum = 0
  for _, colour in ipairs { upper, lower } do
    local red, green, blue = colour:byte(1, 3)
    sum = sum + 299 * red + 587 * green + 114 * blue
  end
  local shade = sum * #SHADES // (2 * 1000 * 256) + 1
  return SHADES:sub(shade, shade)
end

---@return cudalua.plot.Painter? # nil if the output is no terminal, or colour is off.
local function colour_painter()
  local code = frame.colour_code()
  return code
    and function(upper, lower)
      return ("\27[38;%s;48;%sm▀"):format(code(upper), code(lower))
    end
end

---@param scene cudalua.plot.Scene
---@param painter cudalua.plot.Painter?
---@param title string?
---@return string
local function draw_text(scene, painter, title)
  local paint, reset = painter or paint_shade, painter and "\27[0m" or ""
  local columns, rows = frame.room()
  local height, width = scene:fit(2 * rows, columns)
  height = height + height % 2
  local colours, lines = scene:colours(height, width), {}
  for row = 1, height // 2 do
    local cells, start = {}, (row - 1) * 2 * width
    for i = 1, width do
      cells[i] = paint(colours[start + i], colours[start + width + i])
    end
    lines[row] = table.concat(cells) .. reset
  end
  local side = axis.ticks(scene.down, math.max(#lines // 3, 2))
  local text, indent = frame.around(lines, width, scene.across, side)
  if scene.palette and scene.range.low then
    local cells = {}
    for i = 1, SCALE_LENGTH do
      local colour = scene.palette[(i - 1) * 255 // (SCALE_LENGTH - 1)]
      cells[i] = paint(colour, colour)
    end
    local low, high = axis.ends(scene.scale)
    text = text .. ("%s%s [%s%s] %s\n"):format(indent, low, table.concat(cells), reset, high)
  end
  return (title and indent .. title .. "\n" or "") .. text .. indent
end

---@param a cudalua.Array
---@return integer[] # Rows, columns and channels.
local function picture_shape(a)
  local rows, columns, channels = table.unpack(a.shape)
  if a.ndim == 0 or a.ndim > 3 or a.size == 0 or (channels or 1) > 4 then
    local message = "%s: expected rows x columns (x 1 to 4 channels), got shape {%s}"
    core.raise(message:format(FUNCTION_NAME, table.concat(a.shape, ", ")))
  end
  return columns and { rows, columns, channels or 1 } or { 1, rows, 1 }
end

---@param job cudalua.io.Job
---@param options table
---@return number[]?
local function read_range(job, options)
  local range = job:option(options, "range", "table")
  if range then
    local low, high = range[1], range[2]
    local is_pair = #range == 2 and type(low) == "number" and type(high) == "number"
    local rises = is_pair and -math.huge < low and low < high and high < math.huge
    job:check(rises, "range needs two finite numbers, {low, high}, with low < high")
  end
  return range
end

---@param value any
---@param ... cudalua.ShowOptions
---@return string?
local function show(value, ...)
  local job = files.memory_job(FUNCTION_NAME)
  local given = files.array_or_table(FUNCTION_NAME, value)
  local options = job:options({ "colormap", "range", "title", "file", "format" }, ...)
  local output, range = figure.output(job, options), read_range(job, options)
  local a = files.lanes_as_axis(given)
  local values = downsample.prepare(FUNCTION_NAME, a, picture_shape(a))
  if options.colormap ~= nil and values.shape[3] > 1 then
    core.raise(
      FUNCTION_NAME .. ": a colormap is for one channel; :slice({}, {}, 1) picks the first"
    )
  end
  local scene = Scene.new(values, options.colormap, range)
  if output.format then
    return figure.deliver(draw_figure(scene, output))
  end
  local painter = colour_painter()
  if scene.palette and not painter then -- without colour, brightness must follow the value
    scene.palette = colormap "gray"
  end
  local shape = table.concat(given.shape, ", ")
  local caption = ("%s {%s} %s\n"):format(given.dtype, shape, axis.describe(scene.range))
  io.write(draw_text(scene, painter, output.title), caption)
end

---@param ... any
---@return string?
return function(...)
  return core.scope(show, core.without_edges(...))
end
