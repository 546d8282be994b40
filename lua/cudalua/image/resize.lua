-- Gives a picture another height and width, one axis at a time.
local Picture = require "cudalua.image.picture"
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local ops = require("cudalua.core").ops
local templates = require "cudalua.ops.templates"

local THREADS = 256

local KEYS = { "edge", "order", "antialias", "out" }

local kernels_for = templates.kernels("resize", function(from, to, value, index)
  local macros = { IN = dtypes[from].loaded, OUT = dtypes[to].loaded, VALUE = value, INDEX = index }
  return macros, { resize = "resize" }
end)

local function new_sides(picture, shape)
  local a = picture.array
  local sides = ops.shape(picture.name, shape)
  if #sides == 3 and sides[3] == a.shape[3] then -- another picture's shape
    sides[3] = nil
  end
  if #sides ~= picture.axes then
    local wanted = picture.axes == 1 and "{length}" or "{height, width}"
    picture:fail("the shape needs to be %s, got %s", wanted, call.shape_text(sides))
  elseif picture.height * picture.width == 0 and call.product(sides) > 0 then
    picture:fail("a picture of shape %s has no pixels to resize", call.shape_text(a.shape))
  end
  return sides
end

local function resize(a, shape, ...)
  local picture = Picture.new("cuda.image.resize", a, KEYS, ...)
  local options, sides = picture.options, new_sides(picture, shape)
  local is_linear = options.order == nil
    or ops.integer(picture.name, "order", options.order, 0, 1) == 1
  local antialias = option.flag(picture.name, options, "antialias", is_linear)
  if antialias and not is_linear then
    picture:fail "order 0 takes the nearest pixel, and cannot antialias"
  end
  local shrinking = math.max(a.shape[1] / sides[1], picture.width / sides[#sides])
  local result, value = picture:sum_types(2 * shrinking)

  local function along(axis, made)
    local from, to = a.shape[axis], sides[axis]
    local inner = call.product(made, axis + 1) * (picture.lanes or 1)
    local count = call.product(made, 1, axis) * inner
    local reach = is_linear and from ~= to and 2 * math.max(to, antialias and from or 0) or 0
    local function run(target, to_type, source, from_type)
      local index = call.integer_type(0, math.max(count, 8 * from * to)) -- int32 divides faster
      local kernels = kernels_for(from_type.name, to_type.name, value.c, index.c)
      -- stylua: ignore
      kernels.resize(call.cover(count, THREADS), THREADS,
        target, source, count, from, to, inner, reach, 2 * to / reach ^ 2,
        picture.edge, picture.fill + 0.0)
    end
    return { run = run, shape = made }
  end

  local final = table.move(sides, 1, #sides, 1, a.shape)
  local passes = { along(1, final) }
  if picture.axes == 2 then
    -- The axis that shrinks more goes first, which keeps the temporary small.
    local first = sides[1] * picture.width <= sides[2] * picture.height and 1 or 2
    local between = table.move(sides, first, first, first, a.shape)
    passes = { along(first, between), along(3 - first, final) }
  end
  if is_linear then
    return picture:run(passes, result, value)
  end
  return picture:run(passes, picture.type, picture.type)
end

return { resize = resize }
