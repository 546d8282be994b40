local cuda = require "cudalua"
local modes = require "spec.checked.modes"
local support = require "spec.support"

local kernel = modes.fixture "libraries.cu"

local function counting(n)
  return cuda.range(1, n)
end

-- A spec that needs the toolkit's headers, and perhaps a GPU of some capability.
local function with_headers(title, body, capability)
  it(title, function()
    if capability and cuda.device().capability[1] < capability then
      return pending(("it needs a GPU of capability %d"):format(capability))
    end
    if not support.has_headers("cooperative_groups.h", "cuda/std/type_traits", "crt/mma.h") then
      return pending "the toolkit's headers are not installed"
    end
    body()
  end)
end

modes.guards("code from NVIDIA's headers", function()
  with_headers("meets at a grid's barrier, even after a fault left others waiting there", function()
    local rotate = kernel("rotate", { grid = 4, block = 32 })
    support.fails(function()
      rotate(counting(128), 1000)
    end, "rotate read x[", "block 2")
    local x = counting(128)
    rotate(x, 0)
    rotate:with { checked = false }(x, 0)
    assert.same({ 65, 64 }, { x[1], x[128] })
  end)

  with_headers("copies asynchronously and reduces over tiles", function()
    local sum_tiles, sums = kernel("sum_tiles", { grid = 1, block = 128 }), cuda.zeros(4, "int32")
    sum_tiles(counting(128), sums)
    assert.same({ 528, 1552, 2576, 3600 }, sums:totable())
    support.fails(function()
      sum_tiles(counting(127), sums)
    end, "sum_tiles read x[127]", "libraries.cu:20")
  end)

  with_headers("keeps the tiles of tensor cores inside their arrays", function()
    local product = kernel("tensor_product", { grid = 1, block = 32 })
    local ones, c = cuda.ones(256, "float16"), cuda.zeros(256)
    local function refuses(text, ...)
      local arguments = { ... }
      support.fails(function()
        product(table.unpack(arguments))
      end, text)
    end
    refuses("read a[", ones, ones, c, 32, 0)
    refuses("read b[255]", ones, ones:slice { 1, 255 }, c, 16, 0)
    refuses("wrote c[255]", ones, ones, c:slice { 1, 255 }, 16, 0)
    refuses("misaligned", cuda.ones(512, "float16"), ones, c, 17, 0)
    refuses("read c[256]", ones, ones, c, 16, 256)
    c:assign(0)
    product(ones, ones, c, 16, 0)
    assert.same({ 16, 16 }, { c:min(), c:max() })
  end, 7)

  with_headers("reads the shared memory of another block of its cluster", function()
    local x = counting(128)
    kernel("swap_halves", { grid = 2, block = 64 })(x)
    assert.same({ 65, 64 }, { x[1], x[128] })
  end, 9)
end)
