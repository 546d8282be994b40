local cuda = require "cudalua"
local inputs = require "spec.linalg.inputs"
local oracle = require "spec.oracle"
local support = require "spec.support"

local linalg = cuda.linalg
local describe = oracle.found and describe or pending

local function square(r, kind)
  local n = inputs.size(r)
  return inputs.matrices(r, kind, inputs.dtype(r), inputs.batch(r), n, n)
end

local function oblong(r, kind)
  return inputs.matrices(r, kind, inputs.dtype(r), inputs.batch(r), inputs.size(r), inputs.size(r))
end

local function check(expression, values, results)
  oracle.check(expression, values, results, inputs.tolerance(values.a))
end

-- Factors are not unique, so NumPy multiplies ours, and compares that with what it should be.
local function check_that(ours, theirs, values)
  local results = { oracle.eval(ours, values) }
  check(theirs, values, results)
end

local function check_svd(a, is_full)
  local u, s, vh = table.unpack(inputs.results(linalg.svd, a, { full_matrices = is_full }))
  local values = { a = a, u = u, s = s, vh = vh, k = s.shape[s.ndim], full = is_full }
  local shapes = "[list(x.shape) for x in np.linalg.svd(np.ones(a.shape), full)]"
  assert.same(oracle.eval(shapes, values), { u.shape, s.shape, vh.shape })
  check("(np.linalg.svd(wide(a), compute_uv=False),) * 2", values, { s, linalg.svdvals(a) })
  check_that(
    "u[..., :k] * s[..., None, :] @ vh[..., :k, :], H(u) @ u, vh @ H(vh)",
    "a, identities(H(u) @ u), identities(vh @ H(vh))",
    values
  )
end

local function check_eigh(a)
  local w, v = table.unpack(inputs.results(linalg.eigh, a))
  check("(np.linalg.eigvalsh(wide(a)),) * 2", { a = a }, { w, linalg.eigvalsh(a) })
  check_that("v * w[..., None, :] @ H(v), H(v) @ v", "a, identities(a)", { a = a, w = w, v = v })
end

describe("beside NumPy", function()
  it("solve agrees, with batches that broadcast and with vectors", function()
    local batches =
      { { {}, {} }, { { 3 }, {} }, { {}, { 2, 2 } }, { { 2, 1 }, { 3 } }, { { 1 }, { 0 } } }
    oracle.trials(24, function(r)
      local dtype, n, left, right = inputs.dtype(r), inputs.size(r), table.unpack(batches[r(5)])
      local a = inputs.matrices(r, "regular", dtype, left, n, n)
      local b = inputs.matrices(r, "any", dtype, right, n, r(0, 3))
      local v = inputs.matrices(r, "any", dtype, {}, n)
      local results = { inputs.results(linalg.solve, a, b)[1], linalg.solve(a, v) }
      check(
        "np.linalg.inv(wide(a)) @ b, np.linalg.inv(wide(a)) @ v",
        { a = a, b = b, v = v },
        results
      )
      assert.equal(dtype, results[1].dtype)
    end)
  end)

  it("inv, det, slogdet and matrix_power agree", function()
    oracle.trials(20, function(r)
      local a, n = square(r, "regular"), r(-3, 6)
      check("np.linalg.inv(wide(a))", { a = a }, inputs.results(linalg.inv, a))
      check("np.linalg.slogdet(wide(a))", { a = a }, inputs.results(linalg.slogdet, a))
      check("np.linalg.det(wide(a)).astype(a.dtype)", { a = a }, { linalg.det(a) })
      if a.shape[a.ndim] < 20 then
        check("np.linalg.matrix_power(wide(a), n)", { a = a, n = n }, { linalg.matrix_power(a, n) })
      end
    end)
  end)

  it("cholesky agrees", function()
    oracle.trials(20, function(r)
      local a = square(r, "definite")
      check("np.linalg.cholesky(wide(a))", { a = a }, inputs.results(linalg.cholesky, a))
      check("H(np.linalg.cholesky(wide(a)))", { a = a }, { linalg.cholesky(a, { upper = true }) })
    end)
  end)

  it("qr gives an orthonormal and a triangular factor, of NumPy's shapes", function()
    oracle.trials(24, function(r)
      local a, mode = oblong(r, "any"), oracle.pick(r, { "reduced", "complete" })
      local q, t = table.unpack(inputs.results(linalg.qr, a, { mode = mode }))
      local values = { a = a, q = q, r = t, mode = mode }
      local shapes = "[list(x.shape) for x in np.linalg.qr(a, mode)]"
      assert.same(oracle.eval(shapes, values), { q.shape, t.shape })
      check_that("q @ r, H(q) @ q, r", "a, identities(H(q) @ q), np.triu(r)", values)
    end)
  end)

  it("eigh and eigvalsh agree", function()
    oracle.trials(20, function(r)
      check_eigh(square(r, "hermitian"))
    end)
  end)

  for _, kind in ipairs { "any", "deficient" } do
    it(("svd and svdvals agree, for matrices of %s rank"):format(kind), function()
      oracle.trials(20, function(r)
        check_svd(oblong(r, kind), r(2) == 1)
      end)
    end)
  end

  for _, scale in ipairs { 1e25, 1e-25, 0 } do
    for _, shape in ipairs { { 1, 5 }, { 3, 5 }, { 1, support.on_gpu() and 100 or 9 } } do
      local r, count, n = support.random(3), table.unpack(shape)
      local name = ("%d matrices of %d rows, scaled by %g"):format(count, n, scale)
      it("svd agrees for " .. name, function()
        check_svd(inputs.matrices(r, "any", "float32", { count }, n, n) * scale, true)
      end)
      it("eigh agrees for " .. name, function()
        check_eigh(inputs.matrices(r, "hermitian", "float32", { count }, n, n) * scale)
      end)
      it("qr agrees for " .. name, function()
        local a = inputs.matrices(r, "any", "float32", { count }, n, n) * scale
        local q, t = linalg.qr(a)
        check_that("q @ r, H(q) @ q", "a, identities(a)", { a = a, q = q, r = t })
      end)
    end
  end

  it("pinv and matrix_rank agree", function()
    oracle.trials(16, function(r)
      local a = oblong(r, oracle.pick(r, { "any", "deficient" }))
      local results = { linalg.pinv(a, { rtol = 1e-2 }) }
      oracle.check(
        "np.linalg.pinv(wide(a), 1e-2)",
        { a = a },
        results,
        { scaled = true, tolerance = 1e-3 }
      )
      local rank = "np.linalg.matrix_rank(a) if a.size else np.zeros(a.shape[:-2], int)"
      oracle.check(rank, { a = a }, { linalg.matrix_rank(a) })
    end)
  end)

  it("lstsq agrees, for tall, wide and deficient matrices", function()
    oracle.trials(16, function(r)
      local dtype, rows, kind =
        inputs.dtype(r), inputs.size(r) + 1, oracle.pick(r, { "any", "deficient" })
      local a = inputs.matrices(r, kind, dtype, {}, rows, inputs.size(r) + 1)
      local b =
        inputs.matrices(r, "any", dtype, {}, rows, table.unpack(oracle.pick(r, { {}, { 2 } })))
      local x, residuals, rank, s = table.unpack(inputs.results(linalg.lstsq, a, b))
      check(
        "tuple(np.linalg.lstsq(a, b, None)[i] for i in (0, 2, 3))",
        { a = a, b = b },
        { x, rank, s }
      )
      local expression = "(abs(a @ np.linalg.lstsq(wide(a), b, None)[0] - b) ** 2).sum(0)"
      oracle.check(expression, { a = a, b = b }, { residuals }, { tolerance = 1e-5 })
      assert.equal(dtype, x.dtype)
    end)
  end)

  it("lstsq takes batches", function()
    local r = support.random(4)
    local a = inputs.matrices(r, "any", "float32", { 2, 1 }, 6, 3)
    local b = inputs.matrices(r, "any", "float32", { 3 }, 6, 2)
    check("np.linalg.pinv(a) @ b", { a = a, b = b }, { (linalg.lstsq(a, b)) })
  end)
end)
