-- Mutates .npz files. Each must be refused by name, or give arrays with the values that were saved.
--   lua5.4 fuzz/npz.lua SECONDS [SEED]
local cuda = require "cudalua"
local fuzz = require "fuzz.common.files"

local random = math.random

local arrays = { first = cuda.array { 1, 2, 3 }, second = cuda.zeros({ 40, 2 }, "int16") }
local seeds, scratch = {}, os.tmpname()
for i, compress in ipairs { false, true } do
  cuda.npz.save(scratch, arrays, { compress = compress })
  local file <close> = assert(io.open(scratch, "rb"))
  seeds[i] = file:read "a"
end
os.remove(scratch)

local mutate = fuzz.mutator "PK\1\2 PK\3\4 PK\5\6 PK\6\6 PK\6\7 \1\0\16\0"

-- Most changes overwrite bytes, since any other moves all that the offsets point to.
local function make_file()
  local file = fuzz.pick(seeds)
  for _ = 1, random(3) do
    local at = random(2) == 1 and random(#file) or #file - random(0, 130)
    local bytes = string.char(fuzz.pick { 0, 1, 8, 255, random(0, 255) }):rep(1 << random(0, 2))
    file = file:sub(1, at - 1) .. bytes .. file:sub(at + #bytes)
  end
  return random(8) == 1 and mutate(file) or file
end

-- Two changes that cancel can shorten a name, but no array may be lost or altered.
fuzz.run("cuda.npz.load", make_file, cuda.npz.load, function(_, loaded)
  local count = 0
  for name, a in pairs(loaded) do
    local saved = a.ndim == 1 and "first" or "second"
    assert((saved .. ".npy"):find(name, 1, true), "an array has another name")
    fuzz.assert_same(arrays[saved], a)
    count = count + 1
  end
  assert(count == 2, "an array is missing")
end)
