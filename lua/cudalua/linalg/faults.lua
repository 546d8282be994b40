-- Checks matrices on the device, and raises for the first that fails the first check.
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local dtypes = require "cudalua.dtypes"
local templates = require "cudalua.ops.templates"

local ops = core.ops

local THREADS <const>, UNROLL <const>, MOST_CHECKS <const> = 256, 8, 4

-- Enough to notice a matrix that is not meant to be symmetric, at no cost beside a factorisation.
local COMPARED_COLUMNS <const> = 32

local kernels_for = templates.kernels("matrix_checks", function(dtype)
  local type, names = dtypes[dtype], {}
  for name in ("not_finite singular not_symmetric failed report"):gmatch "%S+" do
    names[name] = name
  end
  return { ENTRY = type.c, REAL = (type.part or type).c, UNROLL = UNROLL }, names
end)

---The checks that one call has queued.
---@class cudalua.linalg.Faults
---@field found cudalua.Array
---@field kernels table
---@field [integer] { m: cudalua.linalg.Batch, text: string, warns: boolean? }
local Faults = {}
Faults.__index = Faults

function Faults:queue(check, kernel, threads, ...)
  if threads > 0 then
    self.kernels[kernel](call.cover(threads, THREADS), THREADS, self.found, #self, ...)
    self[#self + 1] = check
  end
end

---Makes the numbers of a working copy that are not finite 0, and gives that copy.
---@param m cudalua.linalg.Batch
---@param work cudalua.Array
---@return cudalua.Array
function Faults:screen(m, work)
  local total = work.nbytes // m.real.size
  local check = { m = m, text = "%s is not finite: it holds a NaN or an infinity" }
  local each = total // math.max(m.count, 1)
  self:queue(check, "not_finite", call.cover(total, UNROLL), work, total, each)
  return work
end

---@param m cudalua.linalg.Batch
---@param lu cudalua.Array
function Faults:test_pivots(m, lu)
  local fix = m.real.size == 4 and "try more precision, or lstsq or pinv" or "try lstsq or pinv"
  local text = ("%%s is singular, to the precision of %s; %s"):format(m.type.name, fix)
  local total, lanes = m.count * m.rows, m.rows > 32 and 32 or 1
  self:queue({ m = m, text = text }, "singular", total * lanes, lu, total, m.rows, lanes)
  self[#self + 1] =
    { m = m, text = "the factors of %s overflow " .. m.type.name .. "; scale it down" }
end

---@param m cudalua.linalg.Batch
---@param work cudalua.Array
---@param side string The triangle that is read.
function Faults:test_symmetry(m, work, side)
  local text = "%%s is not %s, and only its %s triangle is read; make the other one agree, or zero"
  text = text:format(m.type.part and "Hermitian" or "symmetric", side)
  local columns = math.min(m.rows, COMPARED_COLUMNS)
  local total = m.count * m.rows * columns
  self:queue(
    { m = m, text = text, warns = true },
    "not_symmetric",
    total,
    work,
    total,
    m.rows,
    columns
  )
end

---@param m cudalua.linalg.Batch
---@param info cudalua.Array LAPACK's status of each matrix.
---@param text string What it means if that is not 0, with %s for the matrix.
function Faults:test_status(m, info, text)
  self:queue({ m = m, text = text }, "failed", m.count, info, m.count)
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
  return check.m.function_name .. ": " .. check.text:format(place)
end

-- A graph cannot wait, so each replay leaves its error for the next synchronization.
local function record(faults)
  for i, check in ipairs(faults) do
    local m = check.m
    local place = #m.batch > 1 and "matrix {1} of the flattened batch " .. m.name
      or place_text(m, 0):gsub("%[1%]", "[{1}]")
    if not check.warns then
      local id = ops.message(message(check, place), true)
      faults.kernels.report(1, 1, faults.found, i - 1, ops.error_buffer, id)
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
  local faults = { found = call.zeroed(m.array, MOST_CHECKS), kernels = kernels_for(m.type.name) }
  return setmetatable(faults, Faults)
end
