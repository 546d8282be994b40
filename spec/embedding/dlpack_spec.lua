local in_host = require "spec.embedding.host"

describe("DLPack", function()
  it("describes an array with the standard's codes, and strides in elements", function()
    in_host [[
      local function fields(array)
        local description, tensor = host.todlpack(array)
        host.delete_on_thread(tensor)
        return description
      end
      local m = cuda.zeros({ 2, 3 }, "float64")
      same({ major = 1, data = m.address, device_type = 2, code = 2, bits = 64, lanes = 1,
             shape = { 3, 2 }, strides = { 1, 3 } }, fields(m:transpose()))
      for dtype, expected in pairs { bool = { 6, 8 }, int16 = { 0, 16 }, uint64 = { 1, 64 },
                                     float16 = { 2, 16 }, bfloat16 = { 4, 16 },
                                     complex64 = { 5, 64 }, complex128 = { 5, 128 } } do
        local tensor = fields(cuda.empty(1, dtype))
        same(expected, { tensor.code, tensor.bits })
      end
      local vectors = fields(cuda.empty(5, "float3"))
      same({ { 5, 3 }, { 3, 1 }, 1 }, { vectors.shape, vectors.strides, vectors.lanes })
      same(3, fields(cuda.empty(1, { memory = "pinned" })).device_type)
      same(13, fields(cuda.empty(1, { memory = "managed" })).device_type)
      fails(function() host.todlpack(cuda.empty(1, cuda.struct { { "mass", "float" } })) end,
            "DLPack has no type", "a:field(name)")
    ]]
  end)

  it("keeps a tensor's memory until its deleter has run, on whichever thread", function()
    in_host [[
      local a = cuda.full(1 << 16, 3, "int32")
      local fields, tensor = host.todlpack(a)
      a:free()
      cuda.full(1 << 16, 4, "int32"):free()
      collectgarbage()
      same(ints(3, 3), host.read(fields.data, 8, host.getstream()))
      same(1 << 18, cuda.memory().used)
      host.delete_on_thread(tensor)
      collectgarbage()
      same(0, cuda.memory().used)
    ]]
  end)

  it("keeps exported and lent memory past the end of a cuda.scope", function()
    in_host [[
      local data, lent = host.allocate(8), nil
      local fields, tensor = cuda.scope(function()
        lent = host.pushdlpack { data = data, shape = { 2 } }
        lent:assign { 5, 6 }
        return host.todlpack(cuda.full(2, 3, "int32"))
      end)
      cuda.full(2, 4, "int32"):free()
      same(ints(3, 3), host.read(fields.data, 8, host.getstream()))
      same({ { 5, 6 }, 0 }, { lent:totable(), host.releases() })
      host.delete_on_thread(tensor)
    ]]
  end)

  it("reuses the memory of deleted tensors, in both collector modes", function()
    in_host [[
      cuda.configure { memory_limit = 8 << 20 }
      for _, mode in ipairs { "incremental", "generational" } do
        collectgarbage(mode)
        for _ = 1, 40 do
          host.delete_on_thread(select(2, host.todlpack(cuda.empty(5 << 20, "uint8"))))
        end
      end
    ]]
  end)

  it("lets a deleter run after the state is closed", function()
    in_host [[host.delete_after_close(select(2, host.todlpack(cuda.ones(4))))]]
  end)

  it("takes both forms of tensor without a copy", function()
    local released = in_host [[
      local data = host.allocate(32)
      host.pushdlpack { data = data, shape = { 8 } }:assign { 1, 2, 3, 4, 5, 6, 7, 8 }
      for major = 0, 1 do
        local a = host.pushdlpack {
          major = major, data = data, byte_offset = 4, shape = { 2, 2 }, strides = { 1, 4 },
        }
        same({ data + 4, "int32", { { 2, 6 }, { 3, 7 } } }, { a.address, a.dtype, a:totable() })
      end
      same("float2", host.pushdlpack { data = data, shape = { 4 }, code = 2, lanes = 2 }.dtype)
      local column = cuda.array({ { 1, 2 }, { 3, 4 } }, "uint8"):slice({}, 2)
      same("bfloat16", host.legacy_round_trip(cuda.empty(1, "bfloat16")).dtype)
      same("1+2i", tostring(host.legacy_round_trip(cuda.full(1, { 1, 2 }, "complex128"))[1]))
      local again = host.legacy_round_trip(column)
      same({ column.address, { 2, 4 } }, { again.address, again:totable() })
    ]]
    assert.equal(4, released)
  end)

  it("copies a read-only tensor", function()
    in_host [[
      local data = host.allocate(8)
      host.fill(data, 6, 2, host.getstream())
      local a = host.pushdlpack { data = data, shape = { 2 }, flags = 1 }
      a[1] = 0
      same({ { 0, 6 }, 1 }, { a:totable(), host.releases() })
      same(ints(6, 6), host.read(data, 8, host.getstream()))
    ]]
  end)

  it("refuses what it cannot hold, and calls the deleter", function()
    local released = in_host [[
      local data = host.allocate(64)
      local function refused(tensor, ...)
        tensor.data, tensor.shape = tensor.data or data, { 2 }
        fails(function() host.pushdlpack(tensor) end, ...)
      end
      refused({ major = 2 }, "DLPack 2.0")
      refused({ device_type = 10 }, "device type 10")
      refused({ device_type = 1, data = host.allocate(8, "plain") }, "not device, pinned or managed")
      refused({ code = 4, bits = 32 }, "type code 4 with 32 bits")
      refused({ code = 5, bits = 32, major = 0 }, "(complex) with 32 bits")
      refused({ lanes = 7 }, "7 lanes")
      refused({ strides = { 1 << 62 } }, "too large")
    ]]
    assert.equal(7, released)
  end)
end)
