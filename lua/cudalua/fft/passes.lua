-- Divides a transform into passes, each of which a backend can make over the last axes of a packed
-- array.
local call = require "cudalua.ops.arguments"
local promotion = require "cudalua.ops.promotion"

---@class cudalua.fft.Pass
---@field function_name string
---@field order? integer[] The transpose that brings its axes last, unless they are there already.
---@field back? integer[] The transpose that undoes that.
---@field input_shape integer[] In that order, as is `output_shape`.
---@field output_shape integer[]
---@field lengths integer[] The points along each of its axes.
---@field batch integer
---@field from string The dtypes of its input and its output, of which one may be real.
---@field to string
---@field complex string
---@field inverse boolean
---@field key string Equal for passes that can share a plan.

---What a function of `cuda.fft` does.
---@class cudalua.fft.Kind
---@field name string
---@field inverse boolean
---@field real boolean Its input is real, or its output if it is the inverse.
---@field many boolean It takes a list of axes.

-- The other axes first, and then those of the group. Gives nothing if that is their own order.
local function transposes(ndim, group)
  local order, back, moves = {}, {}, false
  for place, axis in ipairs(group) do
    back[axis] = ndim - #group + place
  end
  local others = 0
  for axis = 1, ndim do
    if not back[axis] then
      others = others + 1
      back[axis] = others
    end
    order[back[axis]], moves = axis, moves or back[axis] ~= axis
  end
  if moves then
    return order, back
  end
end

local function permuted(shape, order)
  local result = {}
  for place = 1, #shape do
    result[place] = shape[order and order[place] or place]
  end
  return result
end

-- `shape` is that of the pass's input, and becomes that of its output.
local function make_pass(kind, complex, shape, group, length_of, is_real)
  local pass = { function_name = kind.name, inverse = kind.inverse, lengths = {} }
  pass.from, pass.to, pass.complex = complex.name, complex.name, complex.name
  pass.order, pass.back = transposes(#shape, group)
  for place, axis in ipairs(group) do
    pass.lengths[place], shape[axis] = length_of[axis], length_of[axis]
  end
  pass.input_shape, pass.output_shape = permuted(shape, pass.order), permuted(shape, pass.order)
  pass.batch = call.product(pass.input_shape, 1, #shape - #group)
  local last = group[#group]
  if is_real and kind.inverse then
    pass.to, pass.input_shape[#shape] = complex.part.name, shape[last] // 2 + 1
  elseif is_real then
    shape[last] = shape[last] // 2 + 1
    pass.from, pass.output_shape[#shape] = complex.part.name, shape[last]
  end
  pass.key = table.concat({ pass.from, pass.to, pass.batch, table.unpack(pass.lengths) }, " ")
  return pass
end

---The passes, in order. The real side of a real transform comes first or last, with its last axis.
---@param kind cudalua.fft.Kind
---@param type cudalua.Scalar The input's.
---@param shape integer[] The input's. It becomes the result's.
---@param axes integer[]
---@param length_of table<integer, integer> The points along each of those axes.
---@param most_axes integer For one pass.
---@return cudalua.fft.Pass[]
return function(kind, type, shape, axes, length_of, most_axes)
  local complex = type.part and type or promotion.complex(promotion.floating(type))
  local sorted = { table.unpack(axes, 1, kind.real and #axes - 1 or #axes) }
  table.sort(sorted)
  sorted[#axes] = sorted[#axes] or axes[#axes]
  local passes, count = {}, call.cover(#axes, most_axes)
  for step = 1, count do
    local last = #axes - (kind.inverse and count - step or step - 1) * most_axes
    local group = { table.unpack(sorted, math.max(last - most_axes + 1, 1), last) }
    passes[step] = make_pass(kind, complex, shape, group, length_of, kind.real and last == #axes)
  end
  return passes
end
