-- Data between the host and the device.
local bench = require "bench.harness"
local cuda = require "cudalua"

local bare = bench.on_gpu and require "bench.bare_copy"

local COUNT = bench.size(10000000, 1000)

local function numbers()
  local list = {}
  for i = 1, COUNT do
    list[i] = i + 0.5
  end
  return list
end

---Checks an array or a table that holds `numbers()`, rounded to float32.
local function expect_numbers(result)
  bench.expect(#result, COUNT, 0, "the length")
  bench.expect_elements(result, function(i)
    return (string.unpack("f", string.pack("f", i + 1.5)))
  end)
end

---Bytes that repeat with an odd period, so that a misplaced chunk shows.
local function byte_at(i)
  return i % 251
end

local function bytes_of(size)
  local period = {}
  for i = 0, 250 do
    period[i + 1] = string.char(byte_at(i))
  end
  local block = table.concat(period):rep(256)
  return block:rep(size // #block + 1):sub(1, size)
end

-- How far the process grows during `fn`, beyond what it returns.
-- Nothing is collected meanwhile, so whatever Lua allocated on the way is still resident.
local function extra_memory(fn)
  collectgarbage()
  collectgarbage "stop"
  local before, heap = bench.resident(), collectgarbage "count"
  local result = fn()
  local grown = bench.resident() - before
  collectgarbage "restart"
  collectgarbage()
  local kept = (collectgarbage "count" - heap) / 1024
  return {
    value = math.max(0, grown - kept),
    unit = "MiB",
    at_most = 64,
    check = function()
      expect_numbers(result)
    end,
  }
end

bench.row("table of 10^7 numbers to an array: host memory beyond the table", function()
  local list = numbers()
  cuda.array({ 1 }):totable()
  return extra_memory(function()
    return cuda.array(list)
  end)
end)

bench.row("array of 10^7 numbers to a table: host memory beyond the table", function()
  local array = cuda.eval(cuda.range(1.5, COUNT + 0.5, 1, "float64"):astype "float32")
  return extra_memory(function()
    return array:totable()
  end)
end)

bench.row("table of 10^7 numbers to an array", function()
  local list = numbers()
  return {
    ours = bench.wall(1, function()
      cuda.array(list):free()
    end),
    cupy = bench.peer("from_list", COUNT),
    targets = { { "cupy", at_most = 0.35 } },
    check = function()
      expect_numbers(cuda.array(list))
    end,
  }
end)

-- On both sides the result is dropped after the clock has stopped.
bench.row("array of 10^7 numbers to a table", function()
  local array = cuda.array(numbers())
  return {
    ours = function()
      collectgarbage()
      local start = bench.clock()
      local list = array:totable()
      return bench.clock() - start, list
    end,
    cupy = bench.peer("to_list", COUNT),
    targets = { { "cupy", at_most = 0.35 } },
    check = function()
      expect_numbers(array:totable())
    end,
  }
end)

bench.row("1 GiB string to the device", function()
  local bytes = bytes_of(bench.size(1 << 30, 1 << 16))
  local target = cuda.empty(#bytes, "uint8")
  return {
    ours = bench.wall(1, function()
      cuda.frombytes(bytes, "uint8"):free()
    end),
    bare = bare and bench.wall(1, function()
      bare.upload(target.address, bytes)
    end) or bench.absent,
    targets = { { "bare", faster = 4 } },
    rounds = 3,
    check = function()
      bench.expect_elements(cuda.frombytes(bytes, "uint8"), byte_at)
    end,
  }
end)

local large = bench.size(1 << 28, 1 << 17)

-- The module needs the core's symbols. Lua opens a library again only under another name.
local function host_arrays()
  local path = assert(package.searchpath("cudalua.core", package.cpath))
  assert(package.loadlib(path:gsub("core%.so$", "./%0"), "*"))
  return require "bench.host_arrays"
end

for _, case in ipairs { { "256 MiB", large, 1 }, { "64 KiB", 1 << 16, 500 } } do
  local name, size, repeats = table.unpack(case)
  bench.row("a host's memory to a new array, " .. name, function()
    local host, bytes = host_arrays(), bytes_of(size)
    return {
      ours = bench.wall(repeats, function()
        host.upload(bytes):free()
      end),
      others = {
        frombytes = bench.wall(repeats, function()
          cuda.frombytes(bytes, "uint8"):free()
        end),
      },
      targets = { { "frombytes", faster = 0.9 } },
      rounds = 9,
      check = function()
        bench.expect_elements(host.upload(bytes), byte_at)
      end,
    }
  end)
  bench.row("an array to a host's memory, " .. name, function()
    local host, array = host_arrays(), cuda.frombytes(bytes_of(size), "uint8")
    return {
      ours = bench.wall(repeats, function()
        host.download(array, size)
      end),
      others = {
        tobytes = bench.wall(repeats, function()
          array:tobytes()
        end),
      },
      targets = { { "tobytes", faster = 0.9 } },
      check = function()
        bench.expect(host.download(array, size), byte_at(size - 1), 0, "the last byte")
      end,
    }
  end)
end

for _, case in ipairs { { "256 MiB", large, 4 }, { "64 KiB", 1 << 16, 2000 } } do
  local name, size, repeats = table.unpack(case)
  for _, uploads in ipairs { true, false } do
    bench.row(("pinned copy %s the device, %s"):format(uploads and "to" or "from", name), function()
      local host = cuda.zeros(size, { dtype = "uint8", memory = "pinned" })
      local device = cuda.zeros(size, "uint8")
      local to, from = uploads and device or host, uploads and host or device
      local loop = bench.wall(1, function()
        bare.pinned(device.address, host.address, size, uploads, repeats)
      end)
      return {
        ours = bench.wall(repeats, function()
          to:assign(from)
        end),
        bare = function()
          return bare and loop() / repeats or bench.absent()
        end,
        targets = { { "bare", faster = 0.97 } },
        check = function()
          from:assign(bytes_of(size))
          to:assign(from)
          bench.expect_elements(to, byte_at)
        end,
      }
    end)
  end
end
