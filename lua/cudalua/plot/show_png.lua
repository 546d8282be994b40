-- Draws an image or a heat map for a PNG file, with its axes and its colour bar.
local Canvas = require "cudalua.plot.canvas"
local axis = require "cudalua.plot.axis"

local SIDE = 768
local MARGIN, TICK, BAR = 16, 5, 18
local INK, LETTER_WIDTH, LETTER_HEIGHT = Canvas.INK, Canvas.LETTER_WIDTH, Canvas.LETTER_HEIGHT

---@alias cudalua.plot.Box { left: integer, top: integer, width: integer, height: integer }

---@param canvas cudalua.plot.Canvas
---@param box cudalua.plot.Box
local function outline(canvas, box)
  canvas:fill(box.left - 1, box.top - 1, box.width + 2, box.height + 2, INK)
end

---@param fraction number
---@param length integer
---@return integer
local function along(fraction, length)
  return math.min(math.floor(fraction * length), length - 1)
end

---@param canvas cudalua.plot.Canvas
---@param box cudalua.plot.Box
---@param scene cudalua.plot.Scene
---@param side cudalua.plot.Tick[]
local function draw_map(canvas, box, scene, side)
  outline(canvas, box)
  local colours = scene:colours(box.height, box.width)
  for y = 0, box.height - 1 do
    local start = (box.top + y) * canvas.width + box.left + 1
    table.move(colours, y * box.width + 1, (y + 1) * box.width, start, canvas.pixels)
  end
  for _, tick in ipairs(side) do
    local y = box.top + along(tick.fraction, box.height)
    canvas:fill(box.left - TICK, y, TICK, 1, INK)
    local x = box.left - TICK - 2 - #tick.label * LETTER_WIDTH
    canvas:write(x, y - LETTER_HEIGHT // 2, tick.label)
  end
  for _, tick in ipairs(axis.ticks_across(scene.across, box.width / LETTER_WIDTH)) do
    local x, y = box.left + along(tick.fraction, box.width), box.top + box.height
    canvas:fill(x, y, 1, TICK, INK)
    canvas:write(x + 1 - #tick.label * LETTER_WIDTH // 2, y + TICK + 4, tick.label)
  end
end

---The colour bar's ticks: its two ends, and the round numbers that are not too near them.
---@param scale cudalua.plot.Axis
---@param height integer
---@return cudalua.plot.Tick[]
local function scale_ticks(scale, height)
  local low, high = axis.ends(scale)
  local ticks = { { fraction = 0, label = low }, { fraction = 1, label = high } }
  for _, tick in ipairs(axis.ticks(scale, math.min(height // 40, 8))) do
    if math.min(tick.fraction, 1 - tick.fraction) * height > 1.5 * LETTER_HEIGHT then
      ticks[#ticks + 1] = tick
    end
  end
  return ticks
end

---@param canvas cudalua.plot.Canvas
---@param box cudalua.plot.Box
---@param scene cudalua.plot.Scene
---@param ticks cudalua.plot.Tick[]
local function draw_scale(canvas, box, scene, ticks)
  outline(canvas, box)
  local right, bottom = box.left + box.width, box.top + box.height - 1
  for y = 0, box.height - 1 do
    canvas:fill(box.left, bottom - y, box.width, 1, scene.palette[y * 255 // (box.height - 1)])
  end
  for _, tick in ipairs(ticks) do
    local y = bottom - along(tick.fraction, box.height)
    canvas:fill(right, y, TICK, 1, INK)
    canvas:write(right + TICK + 4, y - LETTER_HEIGHT // 2, tick.label)
  end
  if scene.range.missing > 0 then
    canvas:fill(box.left, bottom + 12, box.width, LETTER_HEIGHT, scene.MISSING)
    canvas:write(right + TICK + 4, bottom + 12, "NaN")
  end
end

---@param scene cudalua.plot.Scene
---@return cudalua.io.Picture
return function(scene)
  local height, width = scene:fit(SIDE, SIDE)
  local side = axis.ticks(scene.down, math.min(math.max(height // 40, 2), 8))
  local left = MARGIN + axis.widest(side) * LETTER_WIDTH + TICK
  local map = { left = left, top = MARGIN, width = width, height = height }
  local bar = { left = left + width + 2 * MARGIN, top = MARGIN, width = BAR, height = height }
  local ticks = scene.palette and scale_ticks(scene.scale, height)
  local right = ticks and bar.left + BAR + TICK + math.max(axis.widest(ticks), 3) * LETTER_WIDTH
  local canvas = Canvas.new((right or bar.left) + MARGIN, height + 3 * MARGIN)
  draw_map(canvas, map, scene, side)
  if ticks then
    draw_scale(canvas, bar, scene, ticks)
  end
  return canvas:picture()
end
