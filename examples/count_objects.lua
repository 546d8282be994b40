-- Counts the coins in a noisy, unevenly lit picture, and measures them.
--   cudalua examples/count_objects.lua
local cuda = require "cudalua"
local image = cuda.image

local HEIGHT, WIDTH = 80, 128
local coins = { -- row, column, radius, from the top down
  { 16, 20, 10 },
  { 18, 60, 8 },
  { 24, 104, 11 },
  { 44, 40, 7 },
  { 60, 76, 9 },
  { 64, 16, 8 },
  { 66, 110, 7 },
}

-- The light grows to the right, so that the table there is brighter than the coins on the left.
local y, x = cuda.range(1, HEIGHT):reshape { HEIGHT, 1 }, cuda.range(1, WIDTH)
cuda.random.seed(1)
local photo = cuda.random.normal { HEIGHT, WIDTH } * 0.05 + x * (0.5 / WIDTH)
for _, coin in ipairs(coins) do
  local row, column, radius = table.unpack(coin)
  photo = photo + ((y - row) ^ 2 + (x - column) ^ 2):le(radius ^ 2) * 0.4
end
photo = cuda.where(cuda.random.uniform(photo.shape):lt(0.02), 1, photo) -- dust

local clean = image.gaussian(image.median(photo, 3), 0.8)
local light = image.opening(clean, 25) -- no coin holds this window, so only the table is left
local labels, count = image.label(image.opening((clean - light):gt(0.24), 3))

cuda.show(labels)
print(("found %d coins"):format(count))
assert(count == #coins)
for number, coin in ipairs(coins) do
  local row, column, radius = table.unpack(coin)
  assert(labels[row][column] == number, "objects are numbered from the top down")
  local measured = math.sqrt(labels:eq(number):sum() / math.pi)
  print(("coin %d has a radius of %.1f pixels"):format(number, measured))
  assert(math.abs(measured - radius) < 1)
end
