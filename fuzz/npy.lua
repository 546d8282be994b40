-- Mutates .npy files. Each must load, and then survive a round trip, or be refused by name.
--   lua5.4 fuzz/npy.lua SECONDS [SEED]
local cuda = require "cudalua"
local fuzz = require "fuzz.common.files"

local random, pick = math.random, fuzz.pick

local headers = {
  "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }",
  "{'descr': '>i8', 'fortran_order': True, 'shape': (2, 1, 2), }",
  "{'descr': '|b1', 'fortran_order': False, 'shape': (), }",
  "{'descr': [('a', '>u2', (2,)), ('', '|V3'), ('b', '<f8')], 'fortran_order': False, "
    .. "'shape': (2,)}",
  "{'descr': [(('t', 'a'), [('x', '>f2', (2, 2)), ('y', '|i1')], (3,))], 'fortran_order': True, "
    .. "'shape': (0, 2)}",
}

local mutate = fuzz.mutator [[( ) [ ] { } , : ' " () [] {} 0 1 -1 2L 65536 4294967296
  9223372036854775807 99999999999999999999 True False None 'shape' 'descr' '' '|V0' '|V99999999999'
  '>f8' '<c8' '>c16' '|O' ('z','>i4'), ,(1,1,1,1) [('n',[('m','>u2',(2,))],(2,))] 1,1,1,1,1,1,]]

local function make_file()
  local header = pick(headers)
  for _ = 1, random(3) do
    header = mutate(header)
  end
  local major = #header > 65535 and 2 or random(3)
  local file = (major == 1 and "<c6BBs2" or "<c6BBs4"):pack("\x93NUMPY", major, 0, header)
    .. ("\1\2\3\4\5\6\7"):rep(random(0, 40))
  return random(8) == 1 and mutate(file) or file
end

fuzz.run("cuda.npy.load", make_file, cuda.npy.load, function(path, a)
  if a.size > 0 or random(10) == 1 then
    cuda.npy.save(path, a)
    fuzz.assert_same(a, cuda.npy.load(path))
  end
end)
