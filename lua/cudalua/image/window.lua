-- Makes the passes that run src/kernels/window.cuh.
local call = require "cudalua.ops.arguments"
local dtypes = require "cudalua.dtypes"
local reducers = require "cudalua.ops.reducers"
local templates = require "cudalua.ops.templates"

local TILE_ROWS, TILE_COLUMNS, EACH, PIECE, BLOCKS_PER_SM = 32, 64, 16, 25, 6

-- A median of so few pixels is kept in registers, by a kernel for that size of window.
local SMALL_MEDIAN = 49

local PROFILES = { given = 0, bell = 1, slope = 2, peak = 3 }

local kernels_for = templates.kernels("window", function(operation, from, to, value, rows, columns)
  local macros = {
    OPERATION = operation,
    IN = dtypes[from].loaded,
    OUT = dtypes[to].loaded,
    VALUE = dtypes[value].size < 4 and dtypes[value].kind ~= "float" and "int" or dtypes[value].c,
    LOWEST = reducers.max(dtypes[value]).worst,
    HIGHEST = reducers.min(dtypes[value]).worst,
    TILE_ROWS = TILE_ROWS,
    TILE_COLUMNS = TILE_COLUMNS,
    EACH = EACH,
    PIECE = PIECE,
    BLOCKS_PER_SM = (dtypes[value].size == 8 or operation == "MEDIAN") and 3 or BLOCKS_PER_SM,
    ROWS = rows,
    COLUMNS = columns,
  }
  return macros, { window = "window" }
end)

---@class cudalua.image.Window
---@field rows integer
---@field columns integer
---@field weights? cudalua.Array Packed: of the arithmetic's dtype for a sum, and otherwise `bool`.
---@field profile? "bell"|"slope"|"peak" The weights of a sum that has no array of them.
---@field falloff? number A bell is exp(-falloff * distance^2), scaled to a sum of 1.
---@field flipped? boolean Whether the window is turned by half a circle, as in a convolution.

local function is_small(window)
  local count = window.rows * window.columns
  local fits = count <= SMALL_MEDIAN and math.max(window.rows, window.columns) <= PIECE
  return fits and count % 2 == 1 and count > 1 and not window.weights
end

---@param picture cudalua.image.Picture
---@param operation "SUM"|"LEAST"|"GREATEST"|"MEDIAN"
---@param value cudalua.Scalar The type of the arithmetic.
---@param window cudalua.image.Window
---@return cudalua.image.Pass
return function(picture, operation, value, window)
  local rows, columns, width, channels =
    window.rows, window.columns, picture.width, picture.channels
  if columns == 1 then -- no pixel needs others in its row, so channels are just more columns
    width, channels = width * channels, 1
  end
  local fill = value.kind == "float" and picture.fill + 0.0 or math.tointeger(picture.fill)
  local profile = PROFILES[window.weights and "given" or window.profile or "bell"]
  local flipped = window.flipped and 1 or 0
  local function run(to, to_type, from, from_type)
    local from_name, to_name = from_type.name, to_type.name
    local kernels = operation == "MEDIAN"
        and is_small(window)
        and kernels_for("SMALL_MEDIAN", from_name, to_name, value.name, rows, columns)
      or kernels_for(operation, from_name, to_name, value.name)
    local tiles = call.cover(picture.height, TILE_ROWS) * call.cover(width, TILE_COLUMNS)
    -- stylua: ignore
    kernels.window(tiles * channels, TILE_ROWS // EACH * TILE_COLUMNS,
      to, from, picture.height, width, channels, picture.edge, fill, rows, columns,
      flipped, profile, window.weights, window.falloff or 0.0)
  end
  return { run = run }
end
