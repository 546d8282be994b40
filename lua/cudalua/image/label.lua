-- Numbers the connected objects of a picture, in the order of their first pixels.
local Picture = require "cudalua.image.picture"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local scan = require "cudalua.ops.scan"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS = 256

local KEYS = { "connectivity", "edge", "out" }

local KERNELS =
  { runs = "label_runs", unite = "label_unite", count = "label_count", number = "label_number" }

local kernels_for = templates.kernels("label", function(index)
  return { INDEX = index }, KERNELS
end)

-- Writes the labels, and into `ends` how many objects have begun by the end of each 32 pixels.
local function number_objects(picture, labels, ends)
  local a, options = picture.array, picture.options
  local count, width, channels = a.size, picture.width, picture.channels
  local kernels, blocks = kernels_for(dtypes[labels.dtype].c), call.cover(count, THREADS)
  local copy <close> = not (a.dtype == "bool" and ops.is_packed(a)) and call.copied(a, "bool")
    or nil
  local parents <close> = call.scratch(a, labels.dtype, count)
  local roots <close> = call.scratch(a, "uint32", ends.size)
  kernels.runs(blocks, THREADS, parents, copy or a, count, width, channels)
  -- stylua: ignore
  kernels.unite(blocks, THREADS, parents, copy or a, count, picture.height, width, channels,
    options.edge == "wrap" and 1 or 0, options.connectivity == 8 and 1 or 0)
  kernels.count(blocks, THREADS, roots, ends, parents, count)
  scan.rows(ends, ends, ends.size)
  kernels.number(blocks, THREADS, labels, parents, roots, ends, count)
end

local function label(a, ...)
  local picture = Picture.new("cuda.image.label", a, KEYS, ...)
  local name, out, connectivity = picture.name, picture.options.out, picture.options.connectivity
  call.numeric(name, "the picture", a)
  if connectivity ~= nil and connectivity ~= 4 and connectivity ~= 8 then
    picture:fail("connectivity needs 4 or 8 (with corners), got %s", core.describe(connectivity))
  elseif picture.fill ~= 0 then
    picture:fail("edge cannot be %s: past the edges is background, or the picture", picture.fill)
  end
  local index = call.integer_type(0, a.size)
  local given = out ~= nil and call.numeric(name, "out", out, a)
  if given and given.high < (a.size + picture.channels) // 2 then
    picture:fail("out is %s, which may not hold every label; make it %s", given.name, index.name)
  end
  local labels = call.target(name, a, index.name, a.shape, out)
  if a.size == 0 then
    return call.copy_to_out(labels, out), 0
  end
  local ends <close> = call.scratch(a, "uint64", call.cover(a.size, 32))
  number_objects(picture, labels, ends)
  labels = call.copy_to_out(labels, out)
  if not ops.is_recording(a) then
    return labels, ends[ends.size]
  end
  local last <close> = ends:slice { ends.size, ends.size }
  return labels, call.copied(last, "int64")
end

return { label = label }
