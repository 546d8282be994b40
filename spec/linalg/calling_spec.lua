local cuda = require "cudalua"
local support = require "spec.support"

local linalg = cuda.linalg

local function identities(n, ...)
  local shape = { ... }
  table.move({ n, n }, 1, 2, #shape + 1, shape)
  return cuda.empty(shape):assign(cuda.eye(n))
end

local function fails(text, fn, ...)
  local arguments = table.pack(...)
  return support.fails(function()
    fn(table.unpack(arguments, 1, arguments.n))
  end, text, "calling_spec.lua")
end

describe("a matrix that has no answer", function()
  -- Each size goes to other routines.
  for _, n in ipairs { 3, 6, 40, support.on_gpu() and 520 or nil } do
    local function batch_with(value)
      local a = identities(n, 2, 3)
      a[2][2][n][n], a[2][3][1][1] = value, value
      return a
    end

    it(("is called singular, with its place, at %d rows"):format(n), function()
      fails("inv: matrix a[2][2] of the batch is singular", linalg.inv, batch_with(0))
      fails("solve: the matrix a is singular", linalg.solve, batch_with(0)[2][2], cuda.ones(n))
      fails("a[2] of the batch is singular", linalg.matrix_power, batch_with(0)[2], -1)
      assert.equal(0, linalg.det(batch_with(0)[2][2]))
      assert.same({ 0, -math.huge }, { linalg.slogdet(batch_with(0)[2][2]) })
    end)

    it(("is called indefinite, with its place, at %d rows"):format(n), function()
      for _, value in ipairs { -1, 0 } do
        fails("a[2][2] of the batch is not positive definite", linalg.cholesky, batch_with(value))
        fails("the matrix a is not positive definite", linalg.cholesky, batch_with(value)[2][2])
      end
    end)

    it(("is called not finite, with its place, at %d rows"):format(n), function()
      local names = "inv det slogdet cholesky qr svd svdvals eigh eigvalsh pinv matrix_rank"
      for name in names:gmatch "%S+" do
        local a = batch_with(#name % 2 == 0 and 0 / 0 or -math.huge)
        fails(name .. ": matrix a[2][2] of the batch is not finite", linalg[name], a)
      end
      for _, fn in ipairs { linalg.solve, linalg.lstsq } do
        fails("matrix b[2][2] of the batch is not finite", fn, cuda.eye(n), batch_with(0 / 0))
      end
    end)
  end

  it("is called singular when rounding hides that, but not for its scale", function()
    local a = cuda.array { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
    fails("singular, to the precision of float32", linalg.inv, a)
    fails("singular", linalg.inv, a / 10)
    fails("singular", linalg.solve, a / 10, a)
    local scaled = cuda.array { { 1e20, 1e20 }, { 1e-20, 2e-20 } }
    support.near({ 1, 1 }, linalg.solve(scaled, { 2e20, 3e-20 }):totable(), 1e-5)
  end)

  it("is refused if its factors overflow", function()
    local a = cuda.array { { 3e38, 3e38 }, { -3e38, 3e38 } }
    fails("the factors of the matrix a overflow float32", linalg.inv, a)
  end)

  it("leaves out as it was", function()
    local b = cuda.array { 1, 2 }
    fails("singular", linalg.solve, cuda.ones { 2, 2 }, b, { out = b })
    assert.same({ 1, 2 }, b:totable())
  end)
end)

describe("cuda.linalg", function()
  local a = cuda.array { { 4, 2 }, { 2, 10 } }

  it("gives Lua numbers where a result is one value", function()
    local results =
      { linalg.det(a), linalg.trace(a), linalg.matrix_rank(a), linalg.vecdot(a[1], a[2]) }
    assert.same({ 36, 14, 2, 28 }, results)
  end)

  it("has determinants that overflow only if they must", function()
    local wide = cuda.diag(cuda.array { 1e30, 1e30, 1e-30, -1e-30 })
    support.near(-1, linalg.det(wide))
    support.near({ 1, 120 * math.log(10) }, { linalg.slogdet(cuda.eye(4) * 1e30) })
    support.near(2 ^ (1 / 3), linalg.vector_norm(cuda.full(2, 1e30), { ord = 3 }) / 1e30)
  end)

  it("computes with integers as floats, but keeps them in products", function()
    local whole = a:astype "int32"
    support.near({ { 2, 0 }, { 1, 3 } }, linalg.cholesky(whole):totable())
    assert.equal("float32", linalg.trace(whole:reshape { 1, 2, 2 }, { dtype = "float32" }).dtype)
    local square = linalg.matrix_power(whole, 2)
    assert.same({ "int32", { { 20, 28 }, { 28, 104 } } }, { square.dtype, square:totable() })
  end)

  it("takes a table of complex numbers for b", function()
    local x = linalg.solve(a:astype "float64", { 8, cuda.complex(22, 36) })
    support.near({ 1, -2, 2, 4 }, x:reinterpret("float64"):totable())
  end)

  it("crosses two float3 values", function()
    local c = linalg.cross(cuda.float3(1, 2, 3), cuda.float3(2, 3, 4))
    assert.same({ -1, 2, -1 }, { c.x, c.y, c.z })
  end)

  it("writes to out, which is a list for several results", function()
    local b, one = cuda.array { 8, 22 }, cuda.empty(1)
    assert.equal(b, linalg.solve(a, b, { out = b }))
    support.near({ 1, 2 }, b:totable())
    assert.equal(36, linalg.det(a, { out = one })[1])
    local w, v = cuda.empty(2), a:copy()
    assert.equal(v, select(2, linalg.eigh(v, { out = { w, v } })))
    support.near({ 7 - 13 ^ 0.5, 7 + 13 ^ 0.5 }, w:totable(), 1e-5)
  end)

  it("leaves only its results in memory, also after an error", function()
    collectgarbage()
    collectgarbage "stop"
    finally(function()
      collectgarbage "restart"
    end)
    local singular = cuda.ones { 2, 2 }
    local before = cuda.memory().used
    linalg.pinv(a):free()
    linalg.solve(a, a[1]):free()
    assert.is_false((pcall(linalg.inv, singular)))
    assert.equal(before, cuda.memory().used)
  end)

  it("warns of a matrix that is not symmetric, unless it is a triangle", function()
    local texts = support.warnings(function()
      linalg.eigh(cuda.array { { 4, 1 }, { 2, 10 } })
      linalg.cholesky(cuda.array { { 4, 0 }, { 2, 10 } })
      linalg.cholesky(cuda.array { { 4, 2 }, { 0, 10 } }, { upper = true })
    end)
    assert.equal(1, #texts)
    support.contains(texts[1], "eigh: the matrix a is not symmetric, and only its lower triangle")
  end)

  for _, n in ipairs { 3, support.on_gpu() and 600 or 20 } do
    for _, name in ipairs { "inv", "cholesky" } do
      it(
        ("records %s of %d rows in a graph, whose errors come at a wait"):format(name, n),
        function()
          local script = [[
          local fn, n = cuda.linalg.%s, %d
          local a, out = cuda.eye(n):reshape { 1, n, n }, cuda.empty { 1, n, n }
          local graph = cuda.graph(function() fn(a, { out = out }) end)
          a[1][n][n] = 4
          graph()
          print(out[1][n][n])
          a[1][n][n] = 0
          graph()
          print(pcall(cuda.synchronize))]]
          local printed = support.output(script:format(name, n))
          support.contains(
            printed,
            name == "inv" and "0.25\n" or "2.0\n",
            "script.lua:3",
            "a[1] of"
          )
        end
      )
    end
  end

  it("says what a graph cannot record", function()
    fails("svd: cannot be recorded in a graph", cuda.graph, function()
      linalg.svd(a)
    end)
  end)

  it("follows work on other streams", function()
    local n = support.on_gpu() and 500 or 20
    local matrix, results = cuda.eye(n), {}
    for i = 1, 3 do
      local stream <close> = cuda.stream()
      matrix:mul(2, { out = matrix })
      results[i] = stream:run(linalg.inv, matrix)
    end
    for i = 1, 3 do
      assert.equal(n / 2 ^ i, results[i]:sum())
    end
    cuda.trim()
  end)

  it("gives the command that installs a missing library", function()
    local printed = support.output [[
      local name = cuda.backend() == "gpu" and "cusolver" or "lapack"
      require("cudalua.vendor." .. name).library.name = "missing"
      print(pcall(cuda.linalg.qr, cuda.ones { 2, 2 }))]]
    local command = support.on_gpu() and "pip install nvidia-cusolver"
      or "apt-get install liblapack3"
    support.contains(printed, "qr: needs", command)
  end)

  it("refuses what has no meaning, and says what to do", function()
    local oblong, v = cuda.ones { 2, 3 }, cuda.ones(3)
    fails("square matrix, got shape {2, 3}; lstsq takes any", linalg.solve, oblong, v)
    fails("a needs a matrix, or a batch of them, got shape {3}", linalg.inv, v)
    fails("a has 2 rows, and b 3", linalg.solve, a, v)
    fails("do not broadcast", linalg.solve, identities(2, 2), identities(2, 3))
    fails("an array for each of the 2 results", linalg.qr, a, { out = a })
    fails("out has shape {3}", linalg.inv, a, { out = v })
    fails('mode needs "reduced" or "complete"', linalg.qr, a, "raw")
    fails("expected an options table", linalg.inv, a, a)
    fails("lower", linalg.cholesky, a, { lower = true })
    fails("ord needs", linalg.matrix_norm, a, { ord = 3 })
    fails("rtol needs a number of 0 or more", linalg.pinv, a, { rtol = -1 })
    fails("the exponent", linalg.matrix_power, a, 0.5)
    fails("need 3 elements", linalg.cross, a, a)
    fails("the vectors have 2 and 3 elements", linalg.vecdot, a, v)
    fails("each needs one axis", linalg.outer, a, v)
    fails("the summed axes have extents {2, 2} and {2, 3}", linalg.tensordot, a, oblong)
  end)
end)
