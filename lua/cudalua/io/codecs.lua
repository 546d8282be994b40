-- Loads the optional C module that encodes and decodes PNG and JPEG.
local core = require "cudalua.core"

local require = require -- a host may clear the global later

local MISSING = "PNG and JPEG need libpng and libjpeg-turbo; install them "
  .. "(Debian: libpng-dev and libjpeg-dev), then build cudalua again"

---A picture in the host's memory.
---@class cudalua.io.Picture
---@field height integer
---@field width integer
---@field channels integer
---@field dtype string
---@field pixels string

---@param function_name string
---@return table
return function(function_name)
  local found, codecs = pcall(require, "cudalua.codecs")
  if not found then
    local cause = codecs:find "not found" and "" or "\n" .. codecs
    core.raise(function_name .. ": " .. MISSING .. cause)
  end
  return codecs
end
