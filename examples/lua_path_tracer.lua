-- A path tracer in plain Lua, with a vector class, a scene of records and a recursive `trace`. The
-- function that colours a pixel runs on the GPU for the picture, and on the host to check it.
local cuda = require "cudalua"

local Vec = {}
Vec.__index = Vec

local function vec(x, y, z)
  return setmetatable({ x = x, y = y, z = z }, Vec)
end

function Vec.__add(a, b)
  return vec(a.x + b.x, a.y + b.y, a.z + b.z)
end

function Vec.__sub(a, b)
  return vec(a.x - b.x, a.y - b.y, a.z - b.z)
end

function Vec.__unm(a)
  return vec(-a.x, -a.y, -a.z)
end

function Vec.__mul(a, b)
  if type(a) == "number" then
    return vec(a * b.x, a * b.y, a * b.z)
  elseif type(b) == "number" then
    return vec(a.x * b, a.y * b, a.z * b)
  end
  return vec(a.x * b.x, a.y * b.y, a.z * b.z)
end

function Vec.__div(a, b)
  return a * (1 / b)
end

function Vec:dot(other)
  return self.x * other.x + self.y * other.y + self.z * other.z
end

function Vec:unit()
  return self / math.sqrt(self:dot(self))
end

function Vec:reflect(normal)
  return self - 2 * self:dot(normal) * normal
end

-- A generator of its own for each pixel, which gives the host and the GPU the same numbers.
local function new_random(seed)
  local state = seed * 2654435761 & 0xffffffff
  return function()
    state = (state * 747796405 + 2891336453) & 0xffffffff
    return ((state ~ state >> 15) >> 8) / 2 ^ 24
  end
end

local function random_direction(random)
  local z, angle = 2 * random() - 1, 2 * math.pi * random()
  local radius = math.sqrt(1 - z * z)
  return vec(radius * math.cos(angle), radius * math.sin(angle), z)
end

local scene = {
  { kind = "matte", centre = vec(0, -100, 0), radius = 100, colour = vec(0.5, 0.5, 0.5) },
  { kind = "matte", centre = vec(-2.1, 1, 0), radius = 1, colour = vec(0.8, 0.2, 0.1) },
  { kind = "glass", centre = vec(0, 1, 0), radius = 1, refraction = 1.5 },
  { kind = "metal", centre = vec(2.1, 1, 0), radius = 1, colour = vec(0.8, 0.7, 0.4), fuzz = 0.05 },
  { kind = "lamp", centre = vec(0, 6, 2), radius = 1.5, colour = vec(6, 5.5, 5) },
}
for i = 1, 11 do
  local colour = vec(0.1 + i % 3 * 0.4, 0.1 + i % 4 * 0.25, 0.1 + i % 5 * 0.2)
  local ball = { kind = "matte", centre = vec(0.7 * (i - 6), 0.22, 2), radius = 0.3 }
  ball.colour = colour
  if i % 2 == 0 then
    ball.kind, ball.fuzz = "metal", 0.3
  end
  table.insert(scene, ball)
end

local function distance_to(ball, origin, direction)
  local offset = ball.centre - origin
  local along = offset:dot(direction)
  local square = along * along - offset:dot(offset) + ball.radius * ball.radius
  if square > 0 then
    local half = math.sqrt(square)
    local distance = along - half > 0.01 and along - half or along + half
    if distance > 0.01 then
      return distance
    end
  end
end

local function closest_hit(origin, direction)
  local closest, nearest = nil, math.huge
  for _, ball in ipairs(scene) do
    local distance = distance_to(ball, origin, direction)
    if distance and distance < nearest then
      closest, nearest = ball, distance
    end
  end
  return closest, nearest
end

local function refract(direction, normal, refraction, random)
  local ratio = 1 / refraction
  if direction:dot(normal) > 0 then
    normal, ratio = -normal, refraction
  end
  local cosine = -direction:dot(normal)
  local square = 1 - ratio * ratio * (1 - cosine * cosine)
  local grazing = (1 - cosine) ^ 2
  if square < 0 or random() < 0.04 + 0.96 * grazing * grazing * (1 - cosine) then
    return direction:reflect(normal)
  end
  return ratio * direction + (ratio * cosine - math.sqrt(square)) * normal
end

local function sky(direction)
  local height = 0.5 * (direction.y + 1)
  return (1 - height) * vec(0.7, 0.7, 0.7) + height * vec(0.2, 0.35, 0.7)
end

local function trace(origin, direction, depth, random)
  if depth == 0 then
    return vec(0, 0, 0)
  end
  local ball, distance = closest_hit(origin, direction)
  if not ball then
    return sky(direction)
  elseif ball.kind == "lamp" then
    return ball.colour
  end
  local point = origin + direction * distance
  local normal = (point - ball.centre) / ball.radius
  if ball.kind == "glass" then
    local bent = refract(direction, normal, ball.refraction, random)
    return trace(point, bent:unit(), depth - 1, random)
  end
  local scattered = random_direction(random)
  if ball.kind == "metal" then
    scattered = direction:reflect(normal) + ball.fuzz * scattered
  else
    scattered = normal + 0.999 * scattered
  end
  return ball.colour * trace(point, scattered:unit(), depth - 1, random)
end

local camera = { position = vec(0, 1.6, 7), bounces = 8 }

local function pixel_colour(row, column, height, width, samples)
  local random, sum = new_random(row * width + column), vec(0, 0, 0)
  for _ = 1, samples do
    local x, y = column - random() - width / 2, height / 2 - row + random()
    local direction = vec(x / height, y / height - 0.1, -1.4):unit()
    sum = sum + trace(camera.position, direction, camera.bounces, random)
  end
  return sum / samples
end

local function render(image, samples)
  local row, column = cuda.index()
  local colour = pixel_colour(row, column, #image, #image[1], samples)
  image[row][column] = { colour.x, colour.y, colour.z }
end

local height, width, samples = 540, 960, 256
if cuda.backend() ~= "gpu" then
  height, width, samples = 18, 32, 4
end
local image = cuda.empty { height, width, 3 }
local kernel = cuda.kernel(render, { precision = "float32" })
kernel(image, samples)
cuda.show(cuda.sqrt(cuda.minimum(image, 1)))

-- The host works in float64, so now and then one of its rays takes another way.
local agreeing, checked = 0, 16
for i = 1, checked do
  local row, column = i * height // checked, i * 7 % width + 1
  local red = pixel_colour(row, column, height, width, samples).x
  agreeing = agreeing + (math.abs(image[row][column][1] - red) < 0.01 and 1 or 0)
end
print(("%d of %d pixels agree with plain Lua"):format(agreeing, checked))
assert(agreeing >= checked - 2)

return render, pixel_colour, scene, camera -- for bench/groups/path_tracer.lua
