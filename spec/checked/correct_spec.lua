local cuda = require "cudalua"
local modes = require "spec.checked.modes"
local support = require "spec.support"

local list = support.list

local function ints(values)
  return cuda.array(values, "int32")
end

local function identity(i)
  return i
end

local function matrix(n, random)
  return list(n, function()
    return list(n, function()
      return random(-9, 9)
    end)
  end)
end

local function product(a, b)
  return list(#a, function(row)
    return list(#a, function(column)
      local sum = 0
      for k = 1, #a do
        sum = sum + a[row][k] * b[k][column]
      end
      return sum
    end)
  end)
end

modes.each("a correct kernel, checked,", function()
  local kernel = modes.fixture "correct.cu"

  it("multiplies matrices of any size", function()
    local random = support.random(1)
    for _, n in ipairs { 1, 3, 4, 17 } do
      local a, b, c = matrix(n, random), matrix(n, random), cuda.empty { n, n }
      kernel "matmul"(cuda.array(a), cuda.array(b), c, n)
      assert.same(product(a, b), c:totable())
    end
  end)

  it("gives the bits that it gives unchecked", function()
    local random = support.random(2)
    local a = cuda.array(list(32 * 32, function()
      return random()
    end))
    for _, name in ipairs { "matmul", "tiled" } do
      local results = {}
      for i, checked in ipairs { true, false } do
        local c = cuda.empty(32 * 32)
        kernel(name, { grid = { 2, 2 }, block = { 16, 16 }, checked = checked })(a, a, c, 32)
        results[i] = c:tobytes()
      end
      assert.equal(results[2], results[1])
    end
  end)

  it("runs in the largest block that it runs in unchecked", function()
    local a, c = cuda.ones { 32, 32 }, cuda.empty { 32, 32 }
    kernel("matmul", { grid = 1, block = { 32, 32 } })(a, a, c, 32)
    assert.equal(32, c[32][32])
  end)

  it("swaps pointers to shared memory", function()
    local x = ints(list(64, identity))
    kernel("scan", { grid = 1, block = 64, shared = 256 })(x, 64)
    local expected = list(64, function(i)
      return i * (i + 1) // 2
    end)
    assert.same(expected, x:totable())
  end)

  it("swaps pointers to its arguments", function()
    local x, y = ints { 1, 2 }, ints { 0, 0 }
    kernel("ping_pong", { extent = 2, block = 2 })(x, y, 5)
    assert.same({ { 7, 8 }, { 11, 12 } }, { x:totable(), y:totable() })
  end)

  it("reaches one argument from another", function()
    local x, y = ints { 1, 2 }, ints { 0, 0 }
    kernel "by_difference"(x, y)
    assert.same({ 1, 2 }, y:totable())
  end)

  it("takes overlapping views", function()
    local whole = ints { 1, 2, 3, 4 }
    kernel("masked", { grid = 1, block = 4 })(whole:slice { 1, 2 }, whole, 2)
    assert.same({ 1, 2, -1, -1 }, whole:totable())
  end)

  it("follows a list through many arrays", function()
    local nodes, type = {}, kernel():type "Node"
    for i = 1, 100 do
      nodes[i] = cuda.array({ i > 1 and nodes[i - 1].address or 0, i }, "int64")
    end
    local sum = cuda.zeros(1, "int64")
    kernel "walk"(nodes[100]:reinterpret(type), sum)
    assert.equal(5050, sum[1])
  end)

  it("follows pointers to arrays that were made since its last call", function()
    for count = 1, 4 do
      local rows = list(count, function(i)
        return cuda.full(5, i, "int32")
      end)
      local addresses = list(count, function(i)
        return rows[i].address
      end)
      local sums = cuda.zeros(count, "int32")
      kernel("sum_rows", { grid = count, block = 1 })(cuda.array(addresses, "uint64"), sums, 5)
      assert.equal(5 * #rows, sums[count])
    end
  end)

  it("hands a function pointers into every space", function()
    local out = ints { 1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0 }
    kernel("every_space", { grid = 1, block = 1 })(out, 4)
    assert.same({ 1, 2, 3, 4, 10, 600, 6000, 17, 100, 14, 40 }, out:totable())
  end)

  it("shares one copy of the module's variables with the host and unchecked calls", function()
    local totals = kernel():global "totals"
    kernel():global("primes"):assign { 11, 13, 17, 19 }
    totals:assign(0)
    kernel "add_primes"(totals)
    kernel("add_primes", { checked = false })(totals)
    kernel "add_primes"(totals)
    assert.same({ 333, 339, 351, 357 }, totals:totable())
    kernel():global("primes"):assign { 2, 3, 5, 7 }
    totals:assign { 10, 20, 30, 40 }
  end)

  it("runs in a module with more variables than constant memory can list", function()
    local declarations, uses = {}, {}
    for i = 1, 4200 do
      declarations[i] = (".global .u32 v%d = %d;"):format(i, i)
      uses[i] = ("v%d"):format(i)
    end
    local path = support.write(
      support.folder() .. "/many.ptx",
      ([[
      .version 7.0
      .target sm_52
      .address_size 64
      %s
      .global .u64 all[] = {%s};
      .visible .entry pick(.param .u64 x) {
        .reg .b64 out, at;
        .reg .b32 value;
        ld.param.u64 out, [x];
        ld.global.u64 at, [all+33592];
        ld.global.u32 value, [at];
        st.global.u32 [out], value;
      }]]):format(table.concat(declarations, "\n"), table.concat(uses, ", "))
    )
    local x = ints { 0 }
    cuda.load(path, { checked = true }):kernel("pick", "int *")(x)
    assert.equal(4200, x[1])
  end)

  it("recurses with pointers to its callers' variables", function()
    local x = ints { 0, 1, 5, 7 }
    kernel "recurse"(x)
    assert.same({ 0, 1, 5, 13 }, x:totable())
  end)

  it("recurses as deeply as it can unchecked, in a graph too", function()
    local x = ints { 0, 1 }
    local graph <close> = cuda.graph(function()
      kernel "recurse_deeply"(x, 30)
    end)
    graph()
    kernel "recurse_deeply"(x, 30)
    assert.equal(60, x[1])
  end)

  it("indexes a struct that was passed by value", function()
    local x = ints { 0, 38 }
    kernel "look_up"(x, { entries = list(40, identity) })
    assert.same({ 3, 79 }, x:totable())
  end)

  it("takes the address of a parameter", function()
    local x = ints { 40 }
    kernel "sum_in_place"(x, { entries = list(40, identity) })
    assert.equal(820, x[1])
  end)

  it("calls the virtual methods of objects that another kernel made", function()
    local shapes, areas = cuda.zeros(4, "uint64"), cuda.zeros(4, "int32")
    kernel "make_shapes"(shapes)
    kernel "measure_shapes"(shapes, areas)
    assert.same({ 1, 2, 9, 8 }, areas:totable())
  end)

  it("uses every byte of blocks from malloc", function()
    local x = ints(list(40, identity))
    kernel("on_heap", { grid = 1, block = 40 })(x)
    local expected = list(40, function(n)
      return n * (n + 1) // 2
    end)
    assert.same(expected, x:totable())
  end)

  it("shuffles among some of a warp's lanes", function()
    local x = ints(list(32, identity))
    kernel("even_lanes", { grid = 1, block = 32 })(x)
    assert.same({ 3, 2, 3, 4 }, x:slice({ 1, 4 }):totable())
  end)

  it("hands values between warps at numbered barriers", function()
    local sums = cuda.zeros(32, "int32")
    kernel("hand_over", { grid = 3, block = 64 })(sums, 20)
    local expected = list(32, function(i)
      return 3 * 210 * (32 - i)
    end)
    assert.same(expected, sums:totable())
  end)

  it("has printed by the time the call returns", function()
    local output = support.output [[
      require("spec.hooks").emulate_guards(true)
      local module = cuda.load("spec/checked/fixtures/correct.cu", { checked = true })
      local name = cuda.frombytes("far\0", "uint8")
      module:kernel "greet"(7, { name.address })
      io.stdout:write("after\n"):flush()]]
    assert.equal("hello, 7% x 1099511627776 0.5 ok7 far\nafter\n", output)
  end)
end)
