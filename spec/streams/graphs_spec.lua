local cuda = require "cudalua"
local kernels = require "spec.streams.kernels"
local support = require "spec.support"

local fails, ints = support.fails, kernels.ints

describe("a graph", function()
  it("runs nothing as it is recorded, and all its work in order at each replay", function()
    local a, copy, amount = ints { 1, 2 }, cuda.zeros(2, "int32"), 1
    local step = cuda.graph(function()
      kernels.add(a, amount)
      copy:assign(a)
      kernels.slow_scale(copy, a, 2)
      copy:slice({ 1, 1 }):assign(-1)
    end)
    assert.same({ 1, 2 }, a:totable())
    amount = 100
    step()
    step()
    assert.same({ { 10, 14 }, { -1, 7 } }, { a:totable(), copy:totable() })
    assert.equal("graph on device " .. a.device, tostring(step))
  end)

  it("may be empty, and passes further arguments to its function", function()
    cuda.graph(function() end)()
    local a = ints { 1 }
    cuda.graph(kernels.add, a, 5)()
    assert.equal(6, a[1])
  end)

  it("sees what its arrays hold at the replay, pinned ones too", function()
    local input, output = ints({ 1 }, { memory = "pinned" }), ints({ 0 }, { memory = "pinned" })
    local double = cuda.graph(function()
      local a = input:copy { memory = "device" }
      kernels.slow_scale(a, a, 2)
      output:assign(a)
    end)
    for value = 5, 7 do
      input[1] = value
      double()
      assert.equal(2 * value, output[1])
    end
  end)

  it("is ordered with the other work on its arrays, on any stream", function()
    local a = ints { 1 }
    local triple = cuda.graph(kernels.slow_scale, a, a, 3)
    cuda.stream():run(kernels.slow_scale, a, a, 2)
    local s = cuda.stream()
    s:run(triple)
    assert.is_false(s:done())
    cuda.stream():run(kernels.add, a, 1)
    triple()
    assert.equal(21, a[1])
  end)

  it("takes in the work that its function gives to streams and coroutines", function()
    local a, s, t, e = ints { 1 }, cuda.stream(), cuda.stream(), cuda.event()
    local step = cuda.graph(function()
      s:run(kernels.add, a, 1)
      t:wait(e:record(s))
      t:wait(s)
      kernels.module:kernel("add"):with { stream = t }(a, 10, 1)
      coroutine.wrap(kernels.add)(a, 100)
    end)
    assert.equal(1, a[1])
    step()
    assert.equal(112, a[1])
    fails(function()
      e:synchronize()
    end, "recorded inside cuda.graph")
  end)

  it("comes after the earlier work that its function waits for", function()
    local s = cuda.stream()
    for _, by_event in ipairs { true, false } do
      local _ = kernels.occupy(s)
      cuda.graph(s.wait, cuda.stream(), by_event and cuda.event():record(s) or s)
      assert.is_true(s:done())
    end
  end)

  it("or a profile that is open as the state closes leaves finalizers unharmed", function()
    for _, name in ipairs { "graph", "profile" } do
      local source = [[
        local a = cuda.zeros(1)
        last = setmetatable({}, { __gc = function() a:assign(7) io.write(tostring(a[1])) end })
        cuda.%s(os.exit, 0, true)
      ]]
      assert.equal("7.0", support.output(source:format(name)))
    end
  end)

  it("packs and unpacks a strided view at each replay", function()
    local m = ints { { 1, 2 }, { 3, 4 } }
    local step = cuda.graph(kernels.add, m:slice({}, 2), 10)
    step()
    step()
    assert.same({ { 1, 22 }, { 3, 24 } }, m:totable())
  end)

  it("keeps its arrays and kernels alive, and lets go of them when it is freed", function()
    collectgarbage()
    local result, used = cuda.zeros(1 << 16, "int32"), cuda.memory().used
    local step = cuda.graph(function()
      local copy <close> = cuda.kernel "__global__ void k(const int *a, int *b) { *b += *a; }"
      local temporary <close> = cuda.full(1 << 16, 5, "int32")
      copy(temporary, result)
    end)
    collectgarbage()
    local other = cuda.full(1 << 16, 9, "int32")
    step()
    step()
    step:free()
    assert.same({ 10, 9 }, { result[1], other[1] })
    other:free()
    collectgarbage()
    assert.equal(used, cuda.memory().used)
    assert.equal("graph (freed)", tostring(step))
    fails(step, "the graph has been freed")
  end)

  it("is recorded whole while the collector frees every kind of object", function()
    local a = ints { 1 }
    local garbage = {
      cuda.ones(1 << 20),
      cuda.ones(1 << 10, { memory = "pinned" }),
      cuda.ones(1 << 10, { memory = "managed" }),
      cuda.texture(cuda.ones(4)),
      cuda.event():record(),
      cuda.graph(kernels.add, a, 1000),
      cuda.kernel "__global__ void k(int *a) { *a = 3; }",
      kernels.occupy(cuda.stream()),
    }
    garbage[7](ints { 0 })
    local step = cuda.graph(function()
      kernels.add(a, 1)
      table.move({}, 1, #garbage, 1, garbage)
      collectgarbage()
      collectgarbage()
      cuda.trim()
      kernels.add(a, 10)
    end)
    step()
    step()
    assert.equal(23, a[1])
  end)

  it("gives what the same calls give without it, for random programs", function()
    local random, streams = support.random(21), { cuda.stream(), cuda.stream() }
    for _ = 1, 20 do
      local model = support.list(24, math.abs)
      local a, steps = ints(model), {}
      for i = 1, random(12) do
        local length, amount = random(12), random(9)
        steps[i] = { from = random(12), to = random(12), length = length, amount = amount }
      end
      local program = cuda.graph(function()
        for _, step in ipairs(steps) do
          local to = a:slice { step.to, step.to + step.length - 1 }
          streams[random(2)]:run(to.assign, to, a:slice { step.from, step.from + step.length - 1 })
          kernels.add(to, step.amount)
        end
      end)
      for _ = 1, 3 do
        streams[random(2)]:run(program)
        for _, step in ipairs(steps) do
          table.move(model, step.from, step.from + step.length - 1, step.to)
          for i = step.to, step.to + step.length - 1 do
            model[i] = model[i] + step.amount
          end
        end
      end
      assert.same(model, a:totable())
    end
  end)

  it("draws new random numbers at each replay, the same as without a graph", function()
    local drawn
    local function draw()
      cuda.random.uniform(3)
      drawn = cuda.random.uniform(3)
    end
    local function two_draws(step)
      cuda.random.seed(11)
      return support.list(2, function()
        step()
        return drawn:totable()
      end)
    end
    local plain = two_draws(draw)
    assert.not_same(plain[1], plain[2])
    assert.same(plain, two_draws(cuda.graph(draw)))
  end)

  it("reports a checked kernel's fault after the replay, and harms nothing", function()
    local a = ints { 1, 2 }
    local bad = cuda.graph(kernels.module:kernel("overrun"):with { checked = true }, a, 2)
    for _ = 1, 2 do
      fails(function()
        bad()
        cuda.synchronize()
      end, "overrun wrote a[2]")
    end
    assert.same({ 1, 2 }, a:totable())
  end)

  it("takes no arguments", function()
    fails(function()
      cuda.graph(function() end)(1)
    end, "takes no arguments", "assign")
    fails(cuda.graph, "cuda.graph: needs a function, got nothing")
  end)
end)

describe("what a graph cannot record", function()
  local a, s, other = ints { 1 }, cuda.stream(), cuda.graph(function() end)
  local pinned = ints({ 1 }, { memory = "pinned" })
  local add = kernels.module:kernel "add"
  for name, call in pairs {
    ["reading a value"] = { a.totable, a },
    ["reading pinned memory"] = { pinned.totable, pinned },
    ["printing an array"] = { tostring, a },
    ["an upload"] = { cuda.array, { 1, 2 } },
    ["a table argument"] = { add, { 1 }, 1, 1 },
    ["cuda.synchronize"] = { cuda.synchronize },
    ["waiting for a stream"] = { s.synchronize, s },
    ["polling a stream"] = { s.done, s },
    ["a texture's making"] = { cuda.texture, a },
    ["timing"] = { cuda.time, print },
    ["profiling"] = { cuda.profile, print },
    ["another graph"] = { cuda.graph, print },
    ["a replay"] = { other },
  } do
    it("includes " .. name .. ", which is an error that spoils nothing", function()
      local count = ints { 0 }
      local function attempt()
        call[1](table.unpack(call, 2))
      end
      fails(function()
        cuda.graph(attempt)
      end, "cannot be recorded in a graph")
      s:run(kernels.add, count, 1)
      cuda.graph(function()
        fails(attempt, "cannot be recorded in a graph")
        kernels.add(count, 10)
      end)()
      assert.equal(11, count[1])
    end)
  end

  it("includes a yield, because all coroutines record while a graph is open", function()
    fails(function()
      coroutine.wrap(cuda.graph)(coroutine.yield)
    end, "yield")
    kernels.add(a, 1)
    assert.equal(2, a[1])
  end)
end)
