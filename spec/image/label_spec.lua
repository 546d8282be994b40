local cuda = require "cudalua"
local oracle = require "spec.oracle"
local support = require "spec.support"

local image = cuda.image
local describe_with_scipy = oracle.found and describe or pending

local REFERENCE = [[
from scipy import ndimage
from scipy.sparse import coo_matrix, csgraph

def labelled(a, connectivity=4):
    structure = ndimage.generate_binary_structure(min(a.ndim, 2), connectivity // 4)
    if a.ndim == 3:
        structure = structure[..., None] & np.array([False, True, False])
    return ndimage.label(np.ascontiguousarray(a != 0), structure) if a.size else (np.int32(a), 0)

def labelled_on_torus(a, connectivity):
    place = np.arange(a.size).reshape(a.shape)
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)][: connectivity // 2]
    pairs = np.hstack([[place.ravel(), np.roll(place, step, (0, 1)).ravel()] for step in steps])
    pairs = pairs[:, a.ravel()[pairs].all(0)]
    graph = coo_matrix((np.ones(pairs.shape[1]), tuple(pairs)), (a.size, a.size))
    objects, ranks = np.unique(csgraph.connected_components(graph)[1][a.ravel()], return_inverse=True)
    labels = np.zeros(a.shape, np.int32)
    labels[a] = ranks + 1
    return labels, len(objects)

def noise(seed, shape, percent):
    return np.random.default_rng(seed).random(shape) < percent / 100

def pattern(name, side):
    y, x = np.mgrid[:side, :side]
    ring = np.minimum(np.minimum(y, x), side - 1 - np.maximum(y, x))
    return {
        "spiral": (ring % 2 == 0) ^ ((y == x + 1) & (x == ring)),
        "checkerboard": (y + x) % 2 == 0,
        "comb": (x % 2 == 0) | (y == side - 1),
        "snake": (x % 2 == 0) | (y == np.where(x % 4 == 1, side - 1, 0)),
        "diagonals": (y + x) % 3 == 0,
        "full": y >= 0,
        "noise": noise(side, (side, side), 59),
    }[name]
]]

local EXACT = { dtype = true }

describe_with_scipy("label, beside SciPy,", function()
  setup(function()
    oracle.define(REFERENCE)
  end)

  local function noise(r, shape)
    local values = { seed = r(1000), shape = shape, percent = 20 + r(60) }
    return oracle.eval("noise(seed, shape, percent)", values)
  end

  it("numbers the objects of noise in the same order, in each channel alone", function()
    oracle.trials(40, function(r)
      local shape =
        oracle.pick(r, { { r(40), r(70) }, { r(90), r(3) }, { r(9), r(9), r(3) }, { r(300) } })
      local a, connectivity = noise(r, shape), 4 * r(2)
      local results = { image.label(a, { connectivity = connectivity }) }
      oracle.check("labelled(a, n)", { a = a, n = connectivity }, results, EXACT)
    end)
  end)

  it("takes views, empty arrays, and any value but 0 for an object", function()
    oracle.trials(15, function(r)
      local dtype = oracle.dtype(r, { "float32", "uint8", "bool" })
      local a = oracle.array(r, dtype, oracle.shape(r, { ndim = r(3) }), true)
      oracle.check("labelled(a)", { a = a }, { image.label(a) }, EXACT)
    end)
  end)

  it("joins objects across the edges when they wrap", function()
    oracle.trials(40, function(r)
      local a = noise(r, { r(r(12)), r(r(40)), r(3) == 1 and 2 or nil })
      local connectivity = 4 * r(2)
      local results = { image.label(a, { edge = "wrap", connectivity = connectivity }) }
      oracle.check("labelled_on_torus(a, n)", { a = a, n = connectivity }, results, EXACT)
    end)
  end)

  local function check_patterns()
    local side = support.on_gpu() and 611 or 51
    for name in ("spiral checkerboard comb snake diagonals full noise"):gmatch "%S+" do
      local a = oracle.eval("pattern(name, side)", { name = name, side = side })
      for connectivity = 4, 8, 4 do
        local results = { image.label(a, { connectivity = connectivity }) }
        local values = { name = name, side = side, n = connectivity }
        oracle.check("labelled(pattern(name, side), n)", values, results, EXACT)
      end
    end
  end

  it("follows long and winding objects", check_patterns)

  it("gives the same when blocks start in reverse order", function()
    if support.on_gpu() then
      pending "only the emulator can be told in which order to start blocks"
    end
    require("spec.hooks").start_blocks_backwards()
    check_patterns()
  end)
end)
