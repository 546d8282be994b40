local cuda = require "cudalua"
local kernels = require "spec.lua_kernels.support"
local support = require "spec.support"

-- Plain Lua's result of folding the values of the threads from `first` to `last` that are left.
local function fold(op, x, stays, first, last)
  local result
  for i = first, last do
    if stays[i] then
      result = result and op(result, x[i]) or x[i]
    end
  end
  return result
end

local function add(x, y)
  return x + y
end

describe("the threads of a Lua kernel", function()
  local together = cuda.kernel(function(out, x, stays)
    local size = cuda.blockDim.x * cuda.blockDim.y * cuda.blockDim.z
    local place = (cuda.threadIdx.z * cuda.blockDim.y + cuda.threadIdx.y) * cuda.blockDim.x
    local i = cuda.blockIdx.x * size + place + cuda.threadIdx.x + 1
    if not stays[i] then
      return
    end
    local warp, block, v, row = cuda.warp, cuda.block, x[i], out[i]
    row[1], row[2], row[3] = warp.sum(v), warp.min(v), warp.max(v)
    for _ = 1, x.ndim + 1 do -- a second turn reuses the block's memory
      row[4], row[5], row[6], row[7] = block.sum(v), block.min(v), block.max(v), block.cumsum(v)
    end
    cuda.syncthreads()
    row[8], row[9] = warp.any(v > 90) and 1 or 0, warp.all(v > -90) and 1 or 0
    row[10], row[11] = warp.shuffle(v, 5), warp.shuffle_down(v, 3)
    row[12], row[13] = warp.shuffle_up(v, 3), warp.shuffle_xor(v, 9)
  end)

  local function expected_row(x, stays, size, i)
    local start = (i - 1) // size * size + 1
    local lane = (i - start) % 32
    local first, last = i - lane, math.min(i - lane + 31, start + size - 1)
    local function of_lane(other)
      return other >= 0 and first + other <= last and stays[first + other] and x[first + other]
        or x[i]
    end
    local least, most = fold(math.min, x, stays, first, last), fold(math.max, x, stays, first, last)
    local row = { fold(add, x, stays, first, last), least, most }
    for k, op in ipairs { add, math.min, math.max } do
      row[3 + k] = fold(op, x, stays, start, start + size - 1)
    end
    row[7], row[8], row[9] =
      fold(add, x, stays, start, i), most > 90 and 1 or 0, least > -90 and 1 or 0
    row[10], row[11], row[12], row[13] =
      of_lane(5), of_lane(lane + 3), of_lane(lane - 3), of_lane(lane ~ 9)
    return row
  end

  -- stylua: ignore
  local LEAVING = {
    none = function() return false end,
    some = function() return math.random() < 0.4 end,
    ["whole warps"] = function(place) return place // 32 % 3 ~= 1 end,
    ["the last"] = function(place, size) return place > size * 0.7 end,
  }

  for _, dtype in ipairs { "int32", "float32", "float64" } do
    it("combine " .. dtype .. " in blocks of any shape, whichever have left", function()
      math.randomseed(18)
      for _, block in ipairs {
        { 1 },
        { 20 },
        { 32 },
        { 100 },
        { 7, 9 },
        { 5, 4, 7 },
        { 256 },
        { 32, 32 },
      } do
        local size = block[1] * (block[2] or 1) * (block[3] or 1)
        for name, leaves in pairs(size < 1024 and LEAVING or { none = LEAVING.none }) do
          local count = size < 256 and 2 * size or size
          local x = support.list(count, function()
            return math.random(-100, 100)
          end)
          local stays = support.list(count, function(i)
            return not leaves((i - 1) % size, size)
          end)
          local out = cuda.zeros({ count, 13 }, dtype)
          together:with { grid = count // size, block = block }(
            out,
            cuda.array(x, dtype),
            cuda.array(stays)
          )
          for i, row in ipairs(out:totable()) do
            local expected = stays[i] and expected_row(x, stays, size, i) or row
            if
              ("%d"):rep(13, " "):format(table.unpack(row)) ~= table.concat(expected, " ")
              and stays[i]
            then
              assert.same(expected, row, ("thread %d of %d, %s leaving"):format(i, size, name))
            end
          end
        end
      end
    end)
  end

  it("sum integers beyond 32 bits, and let NaN win", function()
    local sums, extremes = cuda.zeros(2, "int64"), cuda.zeros(2)
    kernels.of(
      "sums, extremes, x",
      [[local i = cuda.index()
      local v = i == 40 and x[1] or i
      sums[1], sums[2] = cuda.block.sum(0x7fffffff), cuda.block.max(i << 40)
      extremes[1], extremes[2] = cuda.block.min(v), cuda.block.max(v)]],
      { grid = 1, block = 70 }
    )(sums, extremes, cuda.array { 0 / 0 })
    assert.same({ 70 * 0x7fffffff, 70 << 40 }, sums:totable())
    assert.same({ true, true }, extremes:isnan():totable())
  end)

  it("do not round an integer that is a float on other paths", function()
    local body = "n[1] = cuda.block.max(cuda.index() > 9 and x[1] or 16777217)"
    local kernel = kernels.of("n, x", body, { grid = 1, block = 4 })
    kernels.fails(kernel, { cuda.zeros(1, "int64"), cuda.ones(1) }, "would round 16777217")
  end)

  it("leave out those that skip a call and then end", function()
    local out = cuda.zeros(100)
    local body =
      "local i = cuda.index() if i <= 40 then out[i] = cuda.block.sum(i) end out[i] = out[i] + 1"
    kernels.of("out", body, { grid = 1, block = 100 })(out)
    assert.same({ 821, 821, 1 }, { out[1], out[40], out[41] })
  end)

  it("do not wait for one that has failed", function()
    local kernel =
      kernels.of("x", "x[1] = cuda.block.sum(x[cuda.index()])", { grid = 1, block = 64 })
    kernels.fails(kernel, { cuda.zeros(40) }, "user.lua:2", "out of range")
  end)

  for _, case in ipairs {
    { "warp", "if i < 9 then x[i] = cuda.warp.sum(i) end cuda.syncthreads()" },
    { "warp", "if i < 9 then x[i] = cuda.warp.sum(i) end x[i] = cuda.warp.sum(x[i])" },
    { "warp", "for k = 1, i % 3 do x[i] = cuda.block.max(k) end x[i] = cuda.warp.ballot(true)" },
    { "block", "if i <= 32 then x[i] = cuda.block.sum(i) end x[i] = cuda.block.sum(x[i])" },
    { "block", "if i > 32 then x[i] = cuda.block.sum(i) end cuda.syncthreads()" },
  } do
    it("get an error for " .. case[2], function()
      local kernel = kernels.of("x", "local i = cuda.index() " .. case[2], { grid = 1, block = 96 })
      local message = ("threads of one %s wait at different calls"):format(case[1])
      support.warnings(function()
        kernels.fails(kernel, { cuda.zeros(96) }, "user.lua:2", message)
      end)
    end)
  end

  it("are told of a surplus argument, and of a function of elements", function()
    local kernel = kernels.of("x", "x[1] = cuda.block.sum(1, 2)", { grid = 1, block = 32 })
    kernels.fails(kernel, { cuda.zeros(1) }, "cuda.block.sum takes 1 value, got 2")
    support.fails(function()
      cuda.map(cuda.block.sum, cuda.ones(2))
    end, "use cuda.kernel")
    support.fails(cuda.block.sum, "works only inside a kernel")
  end)
end)

describe("cuda.local_array", function()
  it("is a thread's own, and is zeroed each time that it is made", function()
    local out = cuda.zeros(50, "int32")
    cuda.kernel(function(result, size)
      local i = cuda.index()
      for turn = 1, 3 do
        local counts = cuda.local_array({ 2, size }, "int32")
        for k = 1, i do
          counts[k % 2 + 1][k % size + 1] = counts[k % 2 + 1][k % size + 1] + turn
        end
        result[i] = result[i] + counts[1][1] + #counts[2]
      end
    end)(out, 5)
    local expected = support.list(50, function(i)
      return i // 10 * 6 + 15
    end)
    assert.same(expected, out:totable())
  end)

  it("can be swapped with another, and works in cuda.map", function()
    local function fibonacci(n)
      local old, new = cuda.local_array(2, "int64"), cuda.local_array(2, "int64")
      old[2] = 1
      for _ = 1, n do
        new[1], new[2] = old[2], old[1] + old[2]
        old, new = new, old
      end
      return old[1]
    end
    assert.same(
      { 0, 1, 55, 6765 },
      cuda.map(fibonacci, cuda.array({ 0, 1, 10, 20 }, "int32")):totable()
    )
  end)

  local CARRIED = "local old = cuda.local_array(2) for _ = 1, #x do "
    .. "local new = cuda.local_array(2) new[1] = old[1] + 1 old = new end x[1] = old[1]"

  for body, message in pairs {
    ["x[1] = cuda.local_array(4)[#x + 2]"] = "index 5 is out of range",
    ["x[1] = cuda.local_array(1 << 20)[1]"] = "over the limit of 65536",
    ["x[1] = cuda.local_array(x[1])[1]"] = "must be known before the kernel runs",
    ["cuda.atomic.add(cuda.local_array(4), 1, 1)"] = "use an assignment",
    [CARRIED] = "make it before the loop",
  } do
    it("says: " .. message, function()
      kernels.fails(kernels.of("x", body), { cuda.zeros(3) }, "user.lua:2", message)
    end)
  end
end)
