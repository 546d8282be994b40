-- What cuda.plot and cuda.show share: their text, where their output goes, and the figure that they
-- draw on, which is an SVG or a PNG.
local core = require "cudalua.core"
local files = require "cudalua.io.files"

local figure = {}

local require = require -- a host may clear the globals later

figure.INK, figure.PAPER = "\x60\x60\x60", "\xff\xff\xff"
figure.LETTER = 9 -- the approximate width of one

local TITLE_HEIGHT, WIDEST_TEXT = 28, 2000

local module_of = { svg = "cudalua.plot.svg", png = "cudalua.plot.canvas" }

---Coordinates are pixels, rightwards and downwards from the corner of the area inside the axes. A
---colour is three bytes. A line is a list of x, y, x, y and so on; with one point it is a dot. Text
---stands on `y`, and is centred on `x` unless its style is "start" or "end". The other
---styles are "title" and "turned", which reads upwards.
---@class cudalua.plot.Figure
---@field job cudalua.io.Job
---@field width integer With the margins.
---@field height integer
---@field left integer The margin.
---@field top integer
---@field MOST_POINTS integer A series of more is drawn on a grid, on the device.
---@field start fun(self)
---@field fill fun(self, left: number, top: number, width: number, height: number, colour: string)
---@field stroke fun(self, lines: number[][], colour: string, thickness: number)
---@field write fun(self, x: number, y: number, text: string, style?: string)
---@field image fun(self, width: integer, height: integer, colours: string[])
---@field bytes fun(self): string

---Where a drawing goes: to `job.path`, else to the caller if it has a format, else to the terminal.
---@class cudalua.plot.Output
---@field job cudalua.io.Job
---@field format "svg"|"png"|nil
---@field title string?

---An option that is text. Control characters become spaces, as XML forbids them and a terminal
---obeys them. Text that is not UTF-8 is read as Latin-1.
---@param job cudalua.io.Job
---@param options table
---@param key string
---@return string?
function figure.text(job, options, key)
  local text = job:option(options, key, "string")
  if text and not utf8.len(text) then
    text = text:gsub("[\x80-\xff]", function(byte)
      return utf8.char(byte:byte())
    end)
  end
  return text
    and (
      text:gsub("\xef\xbf[\xbe\xbf]", " "):gsub("\xc2[\x80-\x9f]", " "):gsub("[\0-\31\127]", " ")
    )
end

---@param text string?
---@return integer # The pixels that it needs, roughly.
function figure.width_of(text)
  return math.min(utf8.len(text or "") * figure.LETTER, WIDEST_TEXT)
end

---Reads the options `file`, `format` and `title`.
---@param job cudalua.io.Job
---@param options table
---@return cudalua.plot.Output
function figure.output(job, options)
  local format = options.format
  if format ~= nil and not module_of[format] then
    job:refuse('format needs "svg" or "png", got %s', core.describe(format))
  end
  local title = figure.text(job, options, "title")
  if options.file ~= nil then
    job = files.job(job.function_name, options.file)
    local ending = module_of[job:extension()] and job:extension() or nil
    format = job:check(format or ending, "the name must end in .svg or .png, or come with a format")
    job:check(format == (ending or format), ("the name contradicts the format %s"):format(format))
  end
  return { job = job, format = format, title = title }
end

---A white figure with its title, and an outline around the area inside the axes.
---@param output cudalua.plot.Output
---@param width integer Of that area.
---@param height integer
---@param margin { left: integer, top: integer, right: integer, bottom: integer }
---@return cudalua.plot.Figure
function figure.new(output, width, height, margin)
  local overhang = (figure.width_of(output.title) * 5 // 4 - width) // 2
  local left, top =
    math.max(margin.left, overhang), margin.top + (output.title and TITLE_HEIGHT or 0)
  local new =
    setmetatable({ job = output.job, left = left, top = top }, (require(module_of[output.format])))
  new.width, new.height =
    left + width + math.max(margin.right, overhang), top + height + margin.bottom
  new:start()
  new:fill(-left, -top, new.width, new.height, figure.PAPER)
  new:fill(-1, -1, width + 2, height + 2, figure.INK)
  if output.title then
    new:write(width // 2, -16, output.title, "title")
  end
  return new
end

---Saves a figure, or gives its bytes.
---@param drawn cudalua.plot.Figure
---@return string?
function figure.deliver(drawn)
  if not drawn.job.path then
    return drawn:bytes()
  end
  drawn.job:save { drawn:bytes() }
end

return figure
