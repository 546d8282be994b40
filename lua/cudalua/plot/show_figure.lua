-- Draws an image or a heat map on a figure, with its axes and its colour bar.
local axis = require "cudalua.plot.axis"
local figure = require "cudalua.plot.figure"

local SIDE = 768
local MARGIN, TICK, BAR, LETTER_HEIGHT = 16, 5, 18, 12
local INK, LETTER = figure.INK, figure.LETTER

---@param fraction number
---@param length integer
---@return integer
local function along(fraction, length)
  return math.min(math.floor(fraction * length), length - 1)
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

---@param drawn cudalua.plot.Figure
---@param left integer
---@param height integer
---@param scene cudalua.plot.Scene
---@param ticks cudalua.plot.Tick[]
local function draw_scale(drawn, left, height, scene, ticks)
  local right = left + BAR
  drawn:fill(left - 1, -1, BAR + 2, height + 2, INK)
  for level = 0, 255 do -- each covers the top of the one before, so that no seam shows
    drawn:fill(left, 0, BAR, math.ceil((256 - level) * height / 256), scene.palette[level])
  end
  for _, tick in ipairs(ticks) do
    local y = height - 1 - along(tick.fraction, height)
    drawn:fill(right, y, TICK, 1, INK)
    drawn:write(right + TICK + 4, y + 5, tick.label, "start")
  end
  if scene.range.missing > 0 then
    drawn:fill(left, height + 11, BAR, LETTER_HEIGHT, scene.MISSING)
    drawn:write(right + TICK + 4, height + 22, "NaN", "start")
  end
end

---@param scene cudalua.plot.Scene
---@param output cudalua.plot.Output
---@return cudalua.plot.Figure
return function(scene, output)
  local height, width = scene:fit(SIDE, SIDE)
  local side = axis.ticks(scene.down, math.min(math.max(height // 40, 2), 8))
  local ticks = scene.palette and scale_ticks(scene.scale, height)
  local drawn = figure.new(output, width, height, {
    left = MARGIN + axis.widest(side) * LETTER + TICK,
    top = MARGIN,
    right = 3 * MARGIN + (ticks and BAR + TICK + math.max(axis.widest(ticks), 3) * LETTER or 0),
    bottom = 2 * MARGIN,
  })
  drawn:image(width, height, scene:colours(height, width))
  for _, tick in ipairs(side) do
    local y = along(tick.fraction, height)
    drawn:fill(-TICK, y, TICK, 1, INK)
    drawn:write(-TICK - 4, y + 5, tick.label, "end")
  end
  for _, tick in ipairs(axis.ticks_across(scene.across, width / LETTER)) do
    local x = along(tick.fraction, width)
    drawn:fill(x, height, 1, TICK, INK)
    drawn:write(x, height + TICK + 14, tick.label)
  end
  if ticks then
    draw_scale(drawn, width + 2 * MARGIN, height, scene, ticks)
  end
  return drawn
end
