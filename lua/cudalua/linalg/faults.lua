-- Checks matrices on the device, and raises for the first that fails the first check.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS <const>, UNROLL <const>, MOST_CHECKS <const> = 256, 8, 4

-- Enough to notice a matrix that is not meant to be symmetric, at no cost beside a factorisation.
local COMPARED_COLUMNS <const> = 32

local OVERFLOW <const> = "the factors of %s overflow %s; scale it down"

local kernels_for = templates.kernels("matrix_checks", function(dtype)
  local type = dtypes[dtype]
  local names = { "not_finite", "singular", "not_symmetric", "failed", "report" }
  return { ENTRY = type.c, REAL = (type.part or type).c, UNROLL = UNROLL }, names
end)

---The checks that one call has queued.
---@class cudalua.linalg.Faults
---@field found cudalua.Array
---@field dtype string
---@field [integer] { m: cudalua.linalg.Batch, text: string, warns: boolean? }
local Faults = {}
Faults.__index = Faults

-- Lists a check, and gives the number of its word.
local function add(faults, m, text, warns)
  faults[#faults + 1] = { m = m, text = text, warns = warns }
  return #faults - 1
end

local function queue(faults, word, kernel, threads, ...)
  if threads > 0 then
    kernels_for(faults.dtype)[kernel](
      call.cover(threads, THREADS),
      THREADS,
      faults.found,
      word,
      ...
    )
  end
end

---Lists the check for numbers that are not finite, which the caller makes.
---@param m cudalua.linalg.Batch
---@return integer word
function Faults:add_finite(m)
  return add(self, m, "%s is not finite: it holds a NaN or an infinity")
end

---Lists the two checks of pivots, which the caller makes.
---@param m cudalua.linalg.Batch
---@return integer word
function Faults:add_pivots(m)
  local word =
    add(self, m, "%s is singular, to the precision of %s; lstsq and pinv take any matrix")
  add(self, m, OVERFLOW)
  return word
end

local function find_infinite(faults, word, m, array)
  local total = array.nbytes // m.real.size
  local each = total // math.max(m.count, 1)
  queue(faults, word, "not_finite", call.cover(total, UNROLL), array, total, each)
end

---Makes the numbers of a working copy that are not finite 0, and gives that copy.
---@param m cudalua.linalg.Batch
---@param work cudalua.Array
---@return cudalua.Array
function Faults:screen(m, work)
  find_infinite(self, self:add_finite(m), m, work)
  return work
end

---@param m cudalua.linalg.Batch
---@param factors cudalua.Array Packed; they come from finite matrices.
function Faults:test_overflow(m, factors)
  find_infinite(self, add(self, m, OVERFLOW), m, factors)
end

---@param m cudalua.linalg.Batch
---@param lu cudalua.Array
function Faults:test_pivots(m, lu)
  local total, lanes = m.count * m.rows, m.rows > 32 and 32 or 1
  queue(self, self:add_pivots(m), "singular", total * lanes, lu, total, m.rows, lanes)
end

---@param m cudalua.linalg.Batch
---@param work cudalua.Array
---@param side string The triangle that is read.
function Faults:test_symmetry(m, work, side)
  local text = "%%s is not %s, and only its %s triangle is read; make the other one agree, or zero"
  local word = add(self, m, text:format(m.type.part and "Hermitian" or "symmetric", side), true)
  local columns = math.min(m.rows, COMPARED_COLUMNS)
  local total = m.count * m.rows * columns
  queue(self, word, "not_symmetric", total, work, total, m.rows, columns)
end

---@param m cudalua.linalg.Batch
---@param info cudalua.Array LAPACK's status of each matrix.
---@param text string What it means if that is not 0, with %s for the matrix.
function Faults:test_status(m, info, text)
  queue(self, add(self, m, text), "failed", m.count, info, m.count)
end

-- Such as "matrix a[2][3]", for an index from 0 into the flat batch.
local function place_text(m, index)
  local text = ""
  for axis = #m.batch, 1, -1 do
    text, index = ("[%d]%s"):format(index % m.batch[axis] + 1, text), index // m.batch[axis]
  end
  return #m.batch > 0 and "matrix " .. m.name .. text .. " of the batch" or "the matrix " .. m.name
end

local function message(check, place)
  return check.m.function_name .. ": " .. check.text:format(place, check.m.type.name)
end

-- A graph cannot wait, so each replay leaves its error for the next synchronization.
local function record(faults)
  for i, check in ipairs(faults) do
    local m = check.m
    local place = #m.batch > 1 and "matrix {1} of the flattened batch " .. m.name
      or place_text(m, 0):gsub("%[1%]", "[{1}]")
    if not check.warns then
      local id = ops.message(message(check, place), true)
      kernels_for(faults.dtype).report(1, 1, faults.found, i - 1, ops.error_buffer, id)
    end
  end
end

---Waits, and raises or warns of what the checks have found.
function Faults:conclude()
  if ops.is_recording(self.found) then
    return record(self)
  end
  local found = self.found:totable()
  for i, check in ipairs(self) do
    local text = found[i] ~= 0 and message(check, place_text(check.m, ~found[i]))
    if text and check.warns then
      core.warn(check.m.function_name, text)
    elseif text then
      core.raise(text)
    end
  end
end

---@param m cudalua.linalg.Batch
---@return cudalua.linalg.Faults
return function(m)
  local faults = { found = call.zeroed(m.array, MOST_CHECKS), dtype = m.type.name }
  return setmetatable(faults, Faults)
end
