-- The terminal's size and colours, and the axes around a plot in it.
local axis = require "cudalua.plot.axis"
local core = require "cudalua.core"

local frame = {}

---The space for a plot, in characters, without its axes and captions.
---@return integer columns
---@return integer rows
function frame.room()
  local columns, rows = core.terminal_size()
  columns, rows = columns or 80, rows or 24
  return math.min(math.max(columns - 14, 16), 160), math.min(math.max(rows - 7, 6), 50)
end

---@param colour string
---@return string
local function true_colour(colour)
  return ("2;%d;%d;%d"):format(colour:byte(1, 3))
end

---The code of the nearest colour on a 256-colour terminal: in its 6 × 6 × 6 cube or its greys.
---@param colour string
---@return string
local function cube_colour(colour)
  local red, green, blue = colour:byte(1, 3)
  if red == green and green == blue and red > 4 and red < 243 then
    return "5;" .. 232 + (red - 3) // 10
  end
  local function step(byte)
    return byte < 48 and 0 or math.max((byte - 35) // 40, 1)
  end
  return "5;" .. 16 + 36 * step(red) + 6 * step(green) + step(blue)
end

---@return (fun(colour: string): string)? # Gives a colour's code; nil if there is to be no colour.
function frame.colour_code()
  local wanted = (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  if not (wanted and core.terminal_size()) then
    return nil
  end
  local depth = os.getenv "COLORTERM"
  return (depth == "truecolor" or depth == "24bit") and true_colour or cube_colour
end

---The x axis, and the labels beneath it. A label that would touch the one before is left out.
---@param ticks cudalua.plot.Tick[]
---@param width integer
---@param margin integer
---@return string ruler
---@return string labels
local function ruler(ticks, width, margin)
  local marks, labels = {}, ""
  for column = 1, width do
    marks[column] = "─"
  end
  for _, tick in ipairs(ticks) do
    local column = math.min(math.floor(tick.fraction * width) + 1, width)
    local gap = margin + column - (#tick.label + 1) // 2 - #labels
    if gap > 0 or labels == "" then
      marks[column], labels = "┬", labels .. (" "):rep(gap) .. tick.label
    end
  end
  return table.concat(marks), labels
end

---@param lines string[] From the top, each `width` characters wide.
---@param width integer
---@param across cudalua.plot.Axis
---@param side cudalua.plot.Tick[] With fraction 0 at the top.
---@return string text
---@return string indent The spaces that align a line of text with the plot's left edge.
function frame.around(lines, width, across, side)
  local labels, widest = {}, axis.widest(side)
  for _, tick in ipairs(side) do
    labels[math.min(math.floor(tick.fraction * #lines) + 1, #lines)] = tick.label
  end
  local text = {}
  for row, line in ipairs(lines) do
    local label = labels[row]
    text[row] = (" "):rep(widest - #(label or "")) .. (label and label .. " ┤" or " │") .. line
  end
  local marks, numbers = ruler(axis.ticks_across(across, width), width, widest + 2)
  text[#text + 1] = (" "):rep(widest) .. " └" .. marks
  text[#text + 1] = numbers
  return table.concat(text, "\n") .. "\n", (" "):rep(widest + 2)
end

return frame
