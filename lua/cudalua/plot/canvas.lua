-- An RGB image to draw on, with a bitmap font for numbers and "NaN". Coordinates count from 0.

---@class cudalua.plot.Canvas
---@field width integer
---@field height integer
---@field pixels string[]
local Canvas = {}
Canvas.__index = Canvas

Canvas.INK = "\x30\x30\x30"

local PAPER = "\xff\xff\xff"
local SCALE = 2

Canvas.LETTER_WIDTH, Canvas.LETTER_HEIGHT = 5 * SCALE, 6 * SCALE

local LETTERS = "0123456789.-eNa"
local FONT = {
  " ##    #   ##  ###  #  # ####  ##  ####  ##   ##                 #  #      ",
  "#  #  ##  #  #    # #  # #    #       # #  # #  #                ## #      ",
  "#  #   #     #  ##  #  # ###  ###    #   ##  #  #            ##  ## #  ### ",
  "#  #   #    #     # ####    # #  #   #  #  #  ###      ###  #### # ## #  # ",
  "#  #   #   #      #    #    # #  #  #   #  #    #           #    # ## #  # ",
  " ##   ### #### ###     # ###   ##   #    ##   ##   #         ### #  #  ### ",
}

---@param width integer
---@param height integer
---@return cudalua.plot.Canvas
function Canvas.new(width, height)
  local canvas = setmetatable({ width = width, height = height, pixels = {} }, Canvas)
  canvas:fill(0, 0, width, height, PAPER)
  return canvas
end

---@param left integer
---@param top integer
---@param width integer
---@param height integer
---@param colour string
function Canvas:fill(left, top, width, height, colour)
  local pixels = self.pixels
  for y = math.max(top, 0), math.min(top + height, self.height) - 1 do
    for x = math.max(left, 0), math.min(left + width, self.width) - 1 do
      pixels[y * self.width + x + 1] = colour
    end
  end
end

---@param left integer
---@param top integer
---@param text string
function Canvas:write(left, top, text)
  for i = 1, #text do
    local start = 5 * (LETTERS:find(text:sub(i, i), 1, true) - 1)
    for y, row in ipairs(FONT) do
      for x in row:sub(start + 1, start + 4):gmatch "()#" do
        local at = left + (i - 1) * Canvas.LETTER_WIDTH + (x - 1) * SCALE
        self:fill(at, top + (y - 1) * SCALE, SCALE, SCALE, Canvas.INK)
      end
    end
  end
end

---@return cudalua.io.Picture
function Canvas:picture()
  return {
    height = self.height,
    width = self.width,
    channels = 3,
    dtype = "uint8",
    pixels = table.concat(self.pixels),
  }
end

return Canvas
