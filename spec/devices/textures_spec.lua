local cuda = require "cudalua"
local support = require "spec.support"

local fails = support.fails

local module = cuda.compile [=[
template <class T> __device__ T fetch(cudaTextureObject_t t, int rank, float3 at) {
  return rank == 1 ? tex1D<T>(t, at.x) : rank == 2 ? tex2D<T>(t, at.x, at.y)
                                                   : tex3D<T>(t, at.x, at.y, at.z);
}
#define SAMPLER(name, T) \
  __global__ void name(cudaTextureObject_t t, int rank, const float3 *at, T *out, int n) { \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    if (i < n) out[i] = fetch<T>(t, rank, at[i]); \
  }
SAMPLER(float32, float) SAMPLER(int32, int) SAMPLER(uint32, unsigned)
SAMPLER(float2_, float2) SAMPLER(float4_, float4) SAMPLER(uchar4_, uchar4)]=]

-- What the texture holds at each place, a number or {x, y, z}.
local function sample(texture, places, dtype)
  dtype = dtype or "float32"
  local rank = type(places[1]) == "table" and #places[1] or 1
  local at = support.list(#places, function(i)
    local place = type(places[i]) == "table" and places[i] or { places[i] }
    return { place[1], place[2] or 0, place[3] or 0 }
  end)
  local out = cuda.empty(#places, dtype)
  module:kernel(dtype:find "32$" and dtype or dtype .. "_")(
    texture,
    rank,
    cuda.array(at, "float3"),
    out,
    #places
  )
  return out:totable()
end

describe("a texture", function()
  local line = cuda.array { 10, 20, 30, 40 }

  it("gives the texel under a place, with x along the last axis", function()
    assert.same({ 10, 10, 20, 40 }, sample(cuda.texture(line), { 0, 0.99, 1, 3.5 }))
    local plane = cuda.texture(cuda.array { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.same({ 3, 4, 6 }, sample(plane, { { 2, 0 }, { 0, 1 }, { 2.5, 1.5 } }))
    local box = cuda.texture(cuda.array(support.list(24, math.abs)):reshape { 2, 3, 4 })
    assert.same(
      { 2, 5, 13, 24 },
      sample(box, { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 }, { 3, 2, 1 } })
    )
  end)

  it("blends between the centres of texels, in steps of 1/256", function()
    local smooth = cuda.texture(line, { filter = "linear" })
    assert.same({ 10, 10, 15, 22.5, 40 }, sample(smooth, { 0, 0.5, 1, 1.75, 4 }))
    assert.same({ 10 + 10 * 77 / 256 }, sample(smooth, { 0.8 }))
  end)

  it("gives each corner a whole number of 256ths, as a GPU was seen to", function()
    local function weights(rank, steps)
      local place = support.list(rank, function(axis)
        return 0.5 + steps[axis] / 256
      end)
      return support.list(1 << rank, function(corner)
        local texels = cuda.zeros(1 << rank)
        texels[corner] = 256
        texels = texels:reshape { table.unpack({ 2, 2, 2 }, 1, rank) }
        return sample(cuda.texture(texels, { filter = "linear" }), { place })[1]
      end)
    end
    assert.same({ 162, 14, 73, 7 }, weights(2, { 21, 80 }))
    assert.same({ 26, 6, 182, 42 }, weights(2, { 48, 224 }))
    assert.same({ 4, 6, 33, 52, 6, 10, 56, 89 }, weights(3, { 157, 231, 161 }))
    assert.same({ 33, 5, 33, 5, 78, 12, 78, 12 }, weights(3, { 34, 128, 180 }))
  end)

  it("blends along every axis as plain Lua does", function()
    local random = support.random(3)
    for rank = 1, 3 do
      local shape = { table.unpack({ 3, 4, 5 }, 4 - rank) }
      local values = support.list(({ 5, 20, 60 })[rank], function()
        return random()
      end)
      local function blend(place, axis, offset)
        if axis == 0 then
          return values[offset + 1]
        end
        local low, size = math.floor(place[axis] - 0.5), 6 - axis
        local share = place[axis] - 0.5 - low
        local function texel(index)
          return blend(place, axis - 1, offset * size + math.max(0, math.min(size - 1, index)))
        end
        return (1 - share) * texel(low) + share * texel(low + 1)
      end
      local places = support.list(200, function()
        return support.list(rank, function()
          return random(-4, 24) / 4
        end)
      end)
      local texture = cuda.texture(cuda.array(values):reshape(shape), { filter = "linear" })
      local expected = support.list(#places, function(i)
        return blend(places[i], rank, 0)
      end)
      support.near(expected, sample(texture, places), 1e-5)
    end
  end)

  it("continues past its edges in each of four ways", function()
    local places = { -0.375, -0.125, 0.375, 1.125, 1.375 }
    for address, expected in pairs {
      clamp = { 10, 10, 20, 40, 40 },
      border = { 0, 0, 20, 0, 0 },
      wrap = { 30, 40, 20, 10, 20 },
      mirror = { 20, 10, 20, 40, 30 },
    } do
      local texture = cuda.texture(line, { address = address, normalized = true })
      assert.same(expected, sample(texture, places))
    end
    local options = { filter = "linear", address = "wrap", normalized = true }
    assert.same({ 25 }, sample(cuda.texture(line, options), { 0 }))
    options = { filter = "linear", address = "border" }
    assert.same({ 5, 0 }, sample(cuda.texture(line, options), { 0, 9 }))
  end)

  it("gives integers as they are, and as fractions of their range when it filters", function()
    for dtype, most in pairs { int8 = 127, int16 = 32767, uint8 = 255, uint16 = 65535 } do
      local least = dtype:find "^u" and 0 or -most
      local a = cuda.array({ least, most }, dtype)
      assert.same({ least, most }, sample(cuda.texture(a), { 0, 1 }, "int32"))
      local fractions = sample(cuda.texture(a, { filter = "linear" }), { 0.5, 1, 1.5 })
      support.near({ least / most, (least + most) / most / 2, 1 }, fractions, 1e-4)
    end
    assert.same({ -7 }, sample(cuda.texture(cuda.array({ -7 }, "int32")), { 0 }, "int32"))
    local large = cuda.texture(cuda.array({ 4000000001 }, "uint32"))
    assert.same({ 4000000001 }, sample(large, { 0 }, "uint32"))
  end)

  it("holds half floats, and two or four channels", function()
    local halves = cuda.texture(cuda.array({ -1.5, 2 ^ -24, math.huge }, "float16"))
    assert.same({ -1.5, 2 ^ -24, math.huge }, sample(halves, { 0, 1, 2 }))
    local two = cuda.texture(cuda.array({ { 1, 2 }, { 3, 6 } }, "float2"), { filter = "linear" })
    local blended = sample(two, { 1 }, "float2")[1]
    assert.same({ 2, 4 }, { blended.x or blended[1], blended.y or blended[2] })
    local pixels = cuda.array({ { 1, 2, 3, 4 }, { 5, 6, 7, 255 } }, "uchar4")
    assert.same(pixels:totable(), sample(cuda.texture(pixels), { 0, 1 }, "uchar4"))
  end)

  it("is a snapshot of any view, in any kind of memory", function()
    local kinds = { {}, { pitched = true }, { memory = "pinned" }, { memory = "managed" } }
    for _, options in ipairs(kinds) do
      local a = cuda.array({ { 1, 2, 3 }, { 4, 5, 6 } }, options)
      local whole, turned = cuda.texture(a), cuda.stream():run(cuda.texture, a:transpose())
      a:assign(0)
      a:free()
      assert.same({ { 4 }, { 2 } }, { sample(whole, { { 0, 1 } }), sample(turned, { { 0, 1 } }) })
    end
  end)

  it("lasts for the kernels and graphs that read it, and counts as used memory", function()
    local at, out = cuda.zeros(1, "float3"), cuda.zeros(1)
    local read, source = module:kernel "float32", cuda.full(1 << 16, 3)
    collectgarbage()
    local used, texture = cuda.memory().used, cuda.texture(source)
    assert.equal(used + source.nbytes, cuda.memory().used)
    local replay = cuda.graph(read, texture, 1, at, out, 1)
    texture:free()
    cuda.stream():run(replay)
    replay:free()
    assert.same({ 3, used }, { out[1], cuda.memory().used })
    assert.equal("texture (freed)", tostring(texture))
    fails(function()
      read(texture, 1, at, out, 1)
    end, "argument 1", "freed")
  end)

  it("keeps to the memory limit, where the collector makes room", function()
    local settings = cuda.configure { memory_limit = 4 << 20 }
    finally(function()
      cuda.configure { memory_limit = false }
    end)
    local source = cuda.ones { 512, 512 }
    for _ = 1, 10 do
      cuda.texture(source)
    end
    fails(function()
      return support.list(4, function()
        return cuda.texture(source)
      end)
    end, "cuda.texture: out of memory", "memory_limit")
    assert.equal(4 << 20, settings.memory_limit)
  end)

  it("takes cached memory back from the pool where the device is full", function()
    local output = support.output(
      [[
        require("spec.hooks").set_emulator_memory(4 << 20)
        local source = cuda.ones { 512, 512 }
        cuda.empty(3 << 18):free()
        local textures = {}
        local _, message = pcall(function()
          while true do table.insert(textures, cuda.texture(source)) end
        end)
        print(#textures, message)
      ]],
      { env = { CUDALUA_BACKEND = "emulator" } }
    )
    assert.matches("^3\t.*cuda.texture: .*out of memory", output)
  end)

  it("prints how a kernel reads it", function()
    assert.equal(
      "texture of uchar4 {2, 3} (linear, wrap, normalized), read with tex2D<float4>",
      tostring(cuda.texture(cuda.zeros({ 2, 3 }, "uchar4"), {
        filter = "linear",
        address = "wrap",
        normalized = true,
      }))
    )
  end)

  it("refuses what the hardware would ignore or cannot do", function()
    for message, arguments in pairs {
      ['ignores address = "wrap" without normalized'] = { line, { address = "wrap" } },
      ['ignores address = "mirror"'] = { line, { address = "mirror" } },
      ["cannot filter int32"] = { cuda.zeros(2, "int32"), { filter = "linear" } },
      ['got float64; use :astype("float32")'] = { cuda.zeros(2, "float64") },
      ["1, 2 or 4 channels"] = { cuda.zeros(2, "float3") },
      ["1 to 3 axes"] = { cuda.zeros { 1, 1, 1, 1 } },
      ["axis 1 has 0 elements"] = { cuda.zeros(0) },
      ["axis 2 has 1000000 elements, but the limit"] = { cuda.zeros { 1, 1000000 } },
      ['"linear"'] = { line, { filter = "bilinear" } },
      ['"normalized"'] = { line, { normalised = true } },
      ["got a table; use cuda.array"] = { { 1, 2 } },
    } do
      fails(function()
        cuda.texture(table.unpack(arguments))
      end, "cuda.texture", message)
    end
  end)

  it("is not read with the wrong number of coordinates on the emulator", function()
    if support.on_gpu() then
      return pending "a GPU does not notice"
    end
    fails(function()
      sample(cuda.texture(line), { { 0, 0 } })
    end, "use tex1D")
    fails(function()
      sample(12345, { 0 })
    end, "texture")
  end)
end)
