-- Mutates safetensors files. Each must load, and then survive a round trip, or be refused by name.
--   lua5.4 fuzz/safetensors.lua SECONDS [SEED]
local cuda = require "cudalua"
local fuzz = require "fuzz.common.files"

local random = math.random

local HEADER = [[{"__metadata__":{"k":"v\n"},"a":{"dtype":"F32","shape":[2,1],"data_offsets":[0,8]},
  "\u00e9":{"dtype":"BOOL","shape":[],"data_offsets":[8,9]},
  "e":{"dtype":"BF16","shape":[0,3],"data_offsets":[9,9]}}]]

local mutate = fuzz.mutator [[{ } [ ] , : " \ [] {} null true 0 1 8 9 -1 1.0 1e400 4294967296 /* //
  9223372036854775807 18446744073709551616 "" "a" "shape" "dtype" "data_offsets" "__metadata__" "C64"
  "F8_E4M3" "\ud800" "\u0000" [0,0] [9,9] [0,9] [1,1,1,1,1,1,1,1,1] {"a":{}} null:1,]]

local function make_file()
  local header = HEADER
  for _ = 1, random(3) do
    header = mutate(header)
  end
  local file = ("<s8"):pack(header) .. "12345678\1"
  return random(8) == 1 and mutate(file) or file
end

fuzz.run("cuda.safetensors.load", make_file, cuda.safetensors.load, function(path, arrays, metadata)
  cuda.safetensors.save(path, arrays, { metadata = metadata })
  local back = cuda.safetensors.load(path)
  for name, a in pairs(arrays) do
    fuzz.assert_same(a, back[name])
  end
end)
