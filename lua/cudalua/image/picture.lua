-- What the filters share: reading a picture and its options, choosing the result's dtype, and
-- running kernels one after another from the picture to the result.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local option = require "cudalua.ops.option"
local promotion = require "cudalua.ops.promotion"

local ops = core.ops

---A call on a picture.
---@class cudalua.image.Picture
---@field name string The function's name, for errors.
---@field array cudalua.Array
---@field type cudalua.Scalar Of one channel.
---@field lanes? integer If the elements are vectors, or complex.
---@field is_complex boolean
---@field axes integer 2, or 1 for a signal, which is a picture of one row.
---@field height integer
---@field width integer
---@field channels integer The third axis times the lanes.
---@field options table<string, any>
---@field edge integer An `Edge` of src/kernels/pixels.cuh.
---@field fill number The constant past the edges.
local Picture = {}
Picture.__index = Picture

local EDGES, CONSTANT = { reflect = 0, nearest = 1, wrap = 2 }, 3

-- In float32, the rounding errors of a longer mean would show.
local LONGEST_NARROW_MEAN = 1024

---@param dtype any
---@return cudalua.Scalar? type, integer? lanes
local function lane_type(dtype)
  local name, _, lane, lanes = core.dtype_facts(dtype)
  local type = dtypes[lane or name]
  if type and type.part then -- the parts of a complex number are filtered as two channels
    return type.part, 2
  end
  return type, lanes
end

---@param name string
---@param a any
---@param keys string[] The options.
---@param ... any The arguments after the required ones.
---@return cudalua.image.Picture
function Picture.new(name, a, keys, ...)
  local dtype = ops.inspect(name, "the picture", a)
  local type, lanes = lane_type(a.dtype)
  if not type then
    call.fail(name, "a picture holds numbers or vectors of them, got %s; :field picks one", dtype)
  elseif a.ndim < 1 or a.ndim > 3 then
    local message = "a picture is height x width (x channels), got shape %s"
    call.fail(name, message, call.shape_text(a.shape))
  end
  local options, shape, axes = option.named(name, keys, 0, ...), a.shape, math.min(a.ndim, 2)
  local edge = options.edge == nil and "reflect" or options.edge
  if dtype == "bool" and (edge == true or edge == false) then
    edge = edge and 1 or 0
  elseif not (EDGES[edge] or math.type(edge)) then
    local message = 'edge needs "reflect", "nearest", "wrap" or a number, got %s'
    call.fail(name, message, core.describe(edge))
  end
  local is_complex = lanes ~= nil and dtypes[dtype] ~= nil
  if is_complex and not EDGES[edge] and edge ~= 0 then
    call.fail(name, "the edge of a complex picture cannot be %s; use 0, or cuda.pad", edge)
  end
  return setmetatable({
    name = name,
    array = a,
    type = type,
    lanes = lanes,
    is_complex = is_complex,
    axes = axes,
    height = shape[axes - 1] or 1,
    width = shape[axes],
    channels = (shape[3] or 1) * (lanes or 1),
    options = options,
    edge = EDGES[edge] or CONSTANT,
    fill = EDGES[edge] and 0 or edge,
  }, Picture)
end

---@param message string A format for the values.
---@param ... any
function Picture:fail(message, ...)
  call.fail(self.name, message, ...)
end

---One value for both axes, or a list with one for each, as the values for the height and the width.
---@generic T
---@param what string
---@param value any
---@param check fun(item: any): T
---@param for_signal T The value for the height of a signal.
---@return T down, T across
function Picture:per_axis(what, value, check, for_signal)
  local list = call.list(self.name, what, value)
  if type(value) == "table" and #list ~= self.axes then
    local hint = #list == 3 and "; a third axis holds channels, which are left alone" or ""
    local wanted = self.axes == 1 and "one number" or "two numbers"
    self:fail("%s needs a list of %s, got %d%s", what, wanted, #list, hint)
  end
  return self.axes == 1 and for_signal or check(list[1]), check(list[#list])
end

---The dtypes of a weighted sum. A float `out` decides the result's. Otherwise an integer picture
---gives floats, unless the sum is a mean, which stays within the picture's range.
---@param mean_of? number For a mean, the most pixels that one pass averages.
---@return cudalua.Scalar result, cudalua.Scalar arithmetic
function Picture:sum_types(mean_of)
  local own, out = self.type, self.options.out
  local result = mean_of and own.kind ~= "bool" and own or promotion.floating(own)
  local given = out ~= nil and ops.inspect(self.name, "out", out) and lane_type(out.dtype)
  result = given and given.kind == "float" and given or result
  local is_wide = result.size == 8 or own.size == 8 or own.size == 4 and own.kind ~= "float"
  is_wide = is_wide or (mean_of or 0) > LONGEST_NARROW_MEAN
  return result, is_wide and dtypes.float64 or dtypes.float32
end

---The dtype that has a pixel's lanes, each of this type.
---@param type cudalua.Scalar
---@return any
function Picture:dtype_of(type)
  if type == self.type or not self.lanes then
    return type == self.type and self.array.dtype or type.name
  elseif self.is_complex then
    return promotion.complex(type).name
  end
  local out = self.options.out
  local like_out = out and select(2, lane_type(out.dtype)) == self.lanes
  return like_out and lane_type(out.dtype) == type and out.dtype or type.c .. self.lanes
end

---One kernel's work. `run` gets the packed array to write and the type of its channels, and then
---the same for the array to read.
---@class cudalua.image.Pass
---@field run function
---@field shape? integer[] Of what it makes; by default the picture's.

---Runs each pass on the result of the one before.
---@param passes cudalua.image.Pass[]
---@param result cudalua.Scalar The type of the last result.
---@param between cudalua.Scalar The type of the others.
---@return cudalua.Array
function Picture:run(passes, result, between)
  local a, out, last = self.array, self.options.out, passes[#passes]
  if result.kind ~= "float" and not (result.low <= self.fill and self.fill <= result.high) then
    local message = "edge needs to be from %d to %d for a picture of %s, got %s"
    self:fail(message, result.low, result.high, result.name, self.fill)
  end
  -- Only the last pass writes `out`, so after an earlier one, `out` may be the picture itself.
  local read = #passes == 1 and a or nil
  local dtype, shape = self:dtype_of(result), last.shape or a.shape
  local target = call.target(self.name, a, dtype, shape, out, read)
  local function from_pass(place, from, from_type)
    local pass = passes[place]
    if pass == last then
      return pass.run(target, result, from, from_type)
    end
    local count = call.product(pass.shape or a.shape) * (self.lanes or 1)
    local to <close> = call.scratch(a, between.name, count)
    pass.run(to, between, from, from_type)
    if place > 1 then
      from:free() -- so that only two temporaries are alive at once
    end
    from_pass(place + 1, to, between)
  end
  if target.size > 0 then
    local input, _ <close> = call.packed(a)
    from_pass(1, input, self.type)
  end
  return call.copy_to_out(target, out)
end

return Picture
