local core = require "cudalua.core"
local cuda = require "cudalua"
local modes = require "spec.checked.modes"
local support = require "spec.support"

local kernel = modes.fixture "faulty.cu"

local function seconds_of(fn)
  local start = core.clock()
  fn()
  return core.clock() - start
end

modes.each("a timeout", function()
  it("lets the kernel have its time", function()
    local endless, flag = kernel("endless", { timeout = 0.2 }), cuda.zeros(1, "int32")
    assert.is_true(seconds_of(function()
      support.fails(function()
        endless(flag)
      end, "timeout of 0.2 s")
    end) >= 0.2)
  end)

  it("stops a grid that is far larger than the device", function()
    support.fails(function()
      kernel("endless", { timeout = 0.02, grid = support.on_gpu() and 100000 or 100, block = 256 })(
        cuda.zeros(1, "int32")
      )
    end, "timeout of 0.02 s")
  end)

  it("leaves alone a kernel that ends in time, after one that did not", function()
    support.fails(function()
      kernel("endless", { timeout = 0.001 })(cuda.zeros(1, "int32"))
    end, "timeout")
    local y = cuda.zeros(1)
    kernel("in_loop", { timeout = 60 })(y, cuda.ones(20001), 20000)
    assert.equal(20001, y[1])
  end)

  it("works on a stream of the user's", function()
    local stream <close> = cuda.stream()
    support.fails(function()
      kernel("endless", { timeout = 0.01, stream = stream })(cuda.zeros(1, "int32"))
    end, "timeout")
    assert.is_true(stream:done())
  end)
end)

modes.each("Ctrl-C", function(guarded)
  it("stops an endless kernel and leaves its arrays usable", function()
    local output = support.output(
      ([[
      require("spec.hooks").emulate_guards(%s)
      local module = cuda.load("spec/checked/fixtures/faulty.cu", { checked = true })
      local endless, flag, x = module:kernel "endless", cuda.ones(1, "int32"), cuda.array { 1, 2 }
      endless(flag)
      flag[1] = 0
      print(pcall(function()
        signaller = io.popen "sleep 0.3; kill -INT $PPID"
        print(pcall(endless, flag))
      end))
      module:kernel "good"(x)
      print(x[2])]]):format(guarded),
      { timeout = 60 }
    )
    support.contains(output, "interrupted", "\n3.0\n")
  end)
end)

modes.each("a graph of checked kernels", function()
  it("runs each with its own arrays, at every replay", function()
    local x, y = cuda.zeros(3), cuda.zeros(300)
    local graph <close> = cuda.graph(function()
      kernel "good"(x)
      kernel "good"(y)
      kernel "good"(x)
    end)
    assert.equal(0, x[1])
    graph()
    kernel "good"(y)
    graph()
    kernel "good"(y)
    assert.same({ 4, 4 }, { x[3], y[300] })
  end)

  it("raises a fault after the replay, with the line that recorded it", function()
    local x, y, places = cuda.ones(4), cuda.zeros(4), cuda.zeros(4, "int32")
    local line = debug.getinfo(1, "l").currentline + 3
    local graph <close> = cuda.graph(function()
      kernel "good"(x)
      kernel "gather"(y, x, places)
    end)
    graph()
    places[2] = 4
    support.fails(graph, "gather read x[4]", "launched at spec/checked/waiting_spec.lua:" .. line)
    places[2] = 3
    graph()
    assert.same({ 4, 4, 4, 4 }, y:totable())
  end)

  it("gives each kernel its own timeout", function()
    local y, x, flag = cuda.zeros(1), cuda.ones(5001), cuda.zeros(1, "int32")
    local graph <close> = cuda.graph(function()
      kernel("in_loop", { timeout = 60 })(y, x, 5000)
      kernel("endless", { timeout = 0.03 })(flag)
    end)
    support.fails(graph, "endless was stopped by its timeout of 0.03 s")
    assert.equal(5001, y[1])
  end)
end)

modes.guards("a graph of checked kernels", function()
  it("may follow pointers to the arrays that are alive at the replay", function()
    local rows = cuda.zeros(1, "uint64")
    local graph <close> = cuda.graph(function()
      kernel "stored_pointer"(rows, 2)
    end)
    local later = cuda.ones(3)
    rows[1] = later.address
    graph()
    assert.same({ 1, 1, 0 }, later:totable())
    later:free()
    support.fails(graph, "stored_pointer wrote")
  end)
end)
