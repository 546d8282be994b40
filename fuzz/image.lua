-- Mutates JPEG files, most often in their Exif data. Each must load, or be refused by name.
--   lua5.4 fuzz/image.lua SECONDS [SEED]
local cuda = require "cudalua"
local fuzz = require "fuzz.common.files"

local random = math.random

local bodies = {}
for i, name in ipairs { "grey", "progressive", "cmyk", "arithmetic" } do
  local file <close> = assert(io.open(("spec/files/fixtures/%s.jpg"):format(name), "rb"))
  bodies[i] = file:read("a"):sub(3)
end

local function mutate(bytes, times)
  for _ = 1, times do
    local at, byte = random(#bytes + 1), ({ 0, 1, 255, random(0, 255) })[random(4)]
    bytes = bytes:sub(1, at - 1) .. string.char(byte):rep(random(0, 2)) .. bytes:sub(at + random(2))
  end
  return bytes
end

local function make_file()
  local mark, order = table.unpack(random(2) == 1 and { "II", "<" } or { "MM", ">" })
  local entries = (order .. "I2I2I4I2xx"):rep(2):pack(256, 3, 1, 24, 274, 3, 1, random(0, 9))
  local tiff = mark .. (order .. "I2I4I2"):pack(42, 8, 2) .. entries
  local exif = "Exif\0\0" .. mutate(tiff, random(0, 3))
  local file = "\xff\xe1" .. (">I2"):pack(#exif + 2) .. exif .. bodies[random(#bodies)]
  return "\xff\xd8" .. mutate(file, random(0, 2))
end

fuzz.run("cuda.image.load", make_file, function(path)
  return cuda.image.load(path, { channels = random(4) })
end)
