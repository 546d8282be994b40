-- The filters that give each pixel a function of the window around it, as scipy.ndimage's do.
local Picture = require "cudalua.image.picture"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local option = require "cudalua.ops.option"
local window_pass = require "cudalua.image.window"

local ops = core.ops
local filters = {}

local KEYS = { "edge", "out" }

local LONGEST_SIDE = 1 << 24

-- A Gaussian is cut off this many sigmas from its centre.
local TRUNCATE = 4

local function sides(picture, size)
  return picture:per_axis("the size", size, function(side)
    return ops.integer(picture.name, "the size", side, 1, LONGEST_SIDE)
  end, 1)
end

-- The window of an array or a table of weights. The second result is for a `<close>` variable.
local function given_window(picture, what, weights, dtype)
  local name, a = picture.name, picture.array
  local table_dtype = dtype ~= "bool" and dtype or nil -- a mask may be written with numbers
  local given, _ <close> = call.uploaded(name, what, weights, a, table_dtype)
  call.numeric(name, what, given)
  local shape = given.shape
  if #shape ~= picture.axes or given.size == 0 then
    local wanted = picture.axes == 1 and "one axis" or "two axes (one row is {{1, 2, 1}})"
    picture:fail(
      "%s must have %s and not be empty, got shape %s",
      what,
      wanted,
      call.shape_text(shape)
    )
  end
  local copy = call.copied(given, dtype)
  return { rows = shape[#shape - 1] or 1, columns = shape[#shape], weights = copy }, copy
end

-- A window down the columns and then one along the rows. One of a single pixel changes nothing.
local function separated(down, across)
  return across.columns == 1 and { down } or down.rows == 1 and { across } or { down, across }
end

local function weighted_sum(picture, is_mean, windows)
  local longest = math.max(windows[1].rows, windows[#windows].columns)
  local result, value = picture:sum_types(is_mean and longest or nil)
  local passes = {}
  for place, window in ipairs(windows) do
    passes[place] = window_pass(picture, "SUM", value, window)
  end
  return picture:run(passes, result, value)
end

-- Complex weights are two sets of real ones.
local convolve_parts = call.scoped(function(picture, weights)
  local a, library, edge = picture.array, require "cudalua.ops", { edge = picture.options.edge }
  if picture.lanes and not picture.is_complex then
    picture:fail("there are no complex vectors; give the channels of %s as a third axis", a.dtype)
  end
  local real = filters.convolve(a, library.real(weights), edge)
  local imaginary = filters.convolve(a, library.imag(weights), edge)
  local result = picture.is_complex and real + imaginary * core.complex.new(0, 1)
    or library.complex(real, imaginary)
  return call.results(picture.name, picture.options.out, result)
end)

function filters.convolve(a, weights, ...)
  local picture = Picture.new("cuda.image.convolve", a, KEYS, ...)
  local is_array = core.class_of(weights) == "array"
  if is_array and call.scalar(picture.name, "the weights", weights, a).kind == "complex" then
    return convolve_parts(picture, weights)
  end
  local _, value = picture:sum_types()
  local window, _ <close> = given_window(picture, "the weights", weights, value.name)
  window.flipped = true
  return weighted_sum(picture, false, { window })
end

function filters.gaussian(a, sigma, ...)
  local picture = Picture.new("cuda.image.gaussian", a, KEYS, ...)
  local most = LONGEST_SIDE // (2 * TRUNCATE) - 1
  local down, across = picture:per_axis("sigma", sigma, function(value)
    if option.finite(picture.name, "sigma", value) < 0 or value > most then
      picture:fail("sigma needs a number from 0 to %d, got %s", most, value)
    end
    return value
  end, 0)
  local function bell(deviation, is_down)
    local side = 2 * math.floor(TRUNCATE * deviation + 0.5) + 1
    local falloff = side > 1 and 0.5 / deviation ^ 2 or 0.0
    return { rows = is_down and side or 1, columns = is_down and 1 or side, falloff = falloff }
  end
  return weighted_sum(picture, true, separated(bell(down, true), bell(across, false)))
end

function filters.box(a, size, ...)
  local picture = Picture.new("cuda.image.box", a, KEYS, ...)
  local rows, columns = sides(picture, size)
  local windows = separated({ rows = rows, columns = 1 }, { rows = 1, columns = columns })
  return weighted_sum(picture, true, windows)
end

function filters.sobel(a, axis, ...)
  local picture = Picture.new("cuda.image.sobel", a, KEYS, ...)
  local down, across = { rows = 3, columns = 1 }, { rows = 1, columns = 3 }
  if axis == 3 and a.ndim == 3 then
    picture:fail "the axis needs to be 1 or 2; a third axis holds channels, which are left alone"
  end
  local slope, peak = across, down
  if ops.axis(picture.name, axis, picture.axes) < picture.axes then
    slope, peak = down, across
  end
  slope.profile, peak.profile = "slope", "peak"
  return weighted_sum(picture, false, { slope, picture.axes == 2 and peak or nil })
end

-- A size is a number or a list of numbers. A mask is an array, or a table of rows or of booleans.
local function is_mask(value)
  local first = type(value) == "table" and type(rawget(value, 1))
  return core.class_of(value) == "array" or first == "table" or first == "boolean"
end

-- The windows that together make a size or a mask. The second result is for a `<close>` variable.
local function footprint(picture, value, is_separable)
  if not is_mask(value) then
    local rows, columns = sides(picture, value)
    if not is_separable then
      return { { rows = rows, columns = columns } }
    end
    -- A longer side would only cover the same pixels again.
    rows, columns = math.min(rows, 2 * picture.height + 1), math.min(columns, 2 * picture.width + 1)
    return separated({ rows = rows, columns = 1 }, { rows = 1, columns = columns })
  end
  local window, mask = given_window(picture, "the mask", value, "bool")
  if not ops.is_recording(mask) and not mask:any() then
    mask:free()
    picture:fail "the mask has no true element"
  end
  return { window }, mask
end

-- Makes a filter whose results are pixels of the picture, from the operations that it applies.
local function ordering(name, ...)
  local operations = { ... }
  return function(a, size, ...)
    local picture = Picture.new("cuda.image." .. name, a, KEYS, ...)
    local own = picture.type
    if picture.is_complex then
      call.numeric(picture.name, "the picture", a)
    elseif own.kind ~= "float" and not math.tointeger(picture.fill) then
      picture:fail("edge needs an integer for a picture of %s, got %s", own.name, picture.fill)
    end
    local windows, _ <close> = footprint(picture, size, name ~= "median")
    local passes = {}
    for _, operation in ipairs(operations) do
      for _, window in ipairs(windows) do
        window.flipped = operation == "GREATEST"
        passes[#passes + 1] = window_pass(picture, operation, own, window)
      end
    end
    return picture:run(passes, own, own)
  end
end

filters.median = ordering("median", "MEDIAN")
filters.erode = ordering("erode", "LEAST")
filters.dilate = ordering("dilate", "GREATEST")
filters.opening = ordering("opening", "LEAST", "GREATEST")
filters.closing = ordering("closing", "GREATEST", "LEAST")

return filters
