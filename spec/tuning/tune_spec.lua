local cuda = require "cudalua"
local support = require "spec.support"

cuda.configure { cache = support.folder() }

-- Each MODE but 0, 1 and 8 has a fault of its own.
local SOURCE = [=[
__constant__ float offset;
__global__ void twice(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = 2 * in[i] + offset;
#if MODE == 0
  for (int k = 0; k < 200; k++) x += ((volatile const float *)in)[(i * 33 + k) % n] * 0;
#elif MODE == 2
  out[i + 5 * n] = 0;
#elif MODE == 3
  while (*(volatile const float *)in >= 0) {}
#elif MODE == 4
  not C++;
#elif MODE == 5
  if (i == 6) x += 1;
#elif MODE == 6
  if (i >= n / 2) return;
#elif MODE == 7
  if (i == 0) x = NAN;
#elif MODE == 8
  x *= 1.00001f;
#endif
  out[i] = x;
}]=]

local N = 256
local twice = cuda.kernel(SOURCE, { defines = { MODE = 0 } })
local numbers = support.list(N, function(i)
  return i
end)

local function by_choice(report, name)
  local results = {}
  for _, result in ipairs(report) do
    results[result.choice[name]] = result
  end
  return results
end

describe("k:tune", function()
  it("lists each bad candidate with its reason, and harms nothing", function()
    local out, input, other = cuda.zeros(N), cuda.array(numbers), cuda.full(8 * N, 3)
    twice(out, input, N) -- so a candidate that skips elements finds them right already
    local before = out:totable()
    local best, report =
      twice:tune({ choices = { MODE = { 7, 6, 5, 4, 3, 2, 1, 0 } } }, out, input, N)
    local results = by_choice(report, "MODE")
    support.contains(results[2].rejected, "twice wrote out[", "past its 256 elements")
    support.contains(results[3].rejected, "stopped by its timeout")
    support.contains(results[4].rejected, "does not compile")
    support.contains(results[5].rejected, "out differs in 1 of 256 elements: [7] is 15.0, not 14.0")
    support.contains(results[6].rejected, "out differs in 128 of 256 elements")
    support.contains(results[7].rejected, "[1] is", "nan")
    assert.same({ 8, 1, 0 }, { #report, report[1].choice.MODE, report[2].choice.MODE })
    assert.same({ before, numbers, 24 * N }, { out:totable(), input:totable(), other:sum() })
    assert.is_nil(best.ptx:find "volatile")
    best(out:assign(0), input, N)
    assert.same(before, out:totable())
    support.contains(tostring(report), "MODE = 1", "rejected  MODE = 3", "(as it was)")
    if support.on_gpu() then
      assert.is_true(report[1].seconds > 0)
    else
      assert.is_nil(report[1].seconds)
      support.contains(report.note, "verified, and ranked by a cost from the counts")
    end
  end)

  it("gives a kernel that shares the original's variables", function()
    local kernel, out, input = cuda.kernel(SOURCE), cuda.zeros(N), cuda.array(numbers)
    kernel.module:global("offset")[1] = 100
    local best, report = kernel:tune({ choices = { MODE = { 1 } } }, out, input, N)
    assert.is_nil(report[1].rejected)
    assert.are_not.equal(kernel.module, best.module)
    kernel.module:global("offset")[1] = 1000
    kernel.module:free()
    kernel:free()
    best(out, input, N)
    assert.equal(1002, out[1])
  end)

  it("allows rounding, as far as rtol and atol say", function()
    local out, input = cuda.zeros(N), cuda.array(numbers)
    local function passes(options)
      options.choices = { MODE = { 8, 1 } }
      return not by_choice(select(2, twice:tune(options, out, input, N)), "MODE")[8].rejected
    end
    assert.same(
      { true, false, true },
      { passes {}, passes { rtol = 0 }, passes { rtol = 0, atol = 0.01 } }
    )
  end)

  it("tries blocks by default, and scales a given grid and shared memory", function()
    local sums = cuda.kernel(
      [=[
    __global__ void sums(int *total, const int *a) {
      extern __shared__ int part[];
      part[threadIdx.x] = a[blockIdx.x * blockDim.x + threadIdx.x];
      for (int half = 64; half; half /= 2) { // right only for 128 threads or fewer
        __syncthreads();
        if (threadIdx.x < half && threadIdx.x + half < blockDim.x) part[threadIdx.x] += part[threadIdx.x + half];
      }
      if (threadIdx.x == 0) atomicAdd(total, part[0]);
    }]=],
      { grid = 16, block = 64, shared = 256 }
    )
    local total, a = cuda.array({ 5 }, "int32"), cuda.range(1, 1024)
    local best, report = sums:tune(nil, total, a)
    for block, result in pairs(by_choice(report, "block")) do
      assert.equal(block > 128, result.rejected ~= nil)
    end
    best(total, a)
    assert.same({ 6, 5 + 1024 * 1025 // 2 }, { #report, total[1] })
  end)

  it("takes settings from launch, and instances of templates", function()
    local kernel = cuda.kernel(
      [=[
    template <class T> __global__ void fill(T *out) {
      for (int k = 0; k < EACH; k++) out[(blockIdx.x * EACH + k) * blockDim.x + threadIdx.x] = {1, 2};
    }]=],
      "fill<float2>",
      { defines = { EACH = 1 }, grid = 8, block = 32 }
    )
    local _, report = kernel:tune({
      choices = { EACH = { 2, 4, 16 }, fewer = { 0, 1 } },
      launch = function(choice)
        return choice.EACH <= 8 and { grid = 8 // choice.EACH - choice.fewer } or nil
      end,
    }, cuda.zeros(256, "float2"))
    assert.equal(4, #report)
    for _, result in ipairs(report) do
      assert.equal(result.choice.fewer == 1, result.rejected ~= nil)
    end
  end)

  it("judges kernels in Lua from make, with tables, views and random numbers", function()
    local function make(choice)
      local factor = choice.factor
      return cuda.kernel(function(list, view)
        local i = cuda.index()
        list[i], view[i] = list[i] * factor, math.random()
      end)
    end
    local list, matrix = { 1.5, 2.5 }, cuda.zeros { 2, 2 }
    local options = { choices = { factor = { 3, 2.0 } }, make = make }
    local _, report = make({ factor = 2 }):tune(options, list, matrix:slice({}, 1))
    assert.same({ 2.0, nil }, { report[1].choice.factor, report[1].rejected })
    support.contains(report[2].rejected, "list differs in 2 of 2")
    assert.same({ { 1.5, 2.5 }, 0 }, { list, matrix:sum() })
  end)

  it("keeps the integers and floats of a list apart", function()
    local function make(choice)
      local bonus = choice.bonus
      return cuda.kernel(function(out, list)
        local i = cuda.index()
        out[i] = list[i] + (math.type(list[i]) == "integer" and bonus or 0)
      end)
    end
    local options = { choices = { bonus = { 1, 2 } }, make = make }
    local _, report = make({ bonus = 1 }):tune(options, cuda.zeros(2), { 1, 2.5 })
    local results = by_choice(report, "bonus")
    assert.is_nil(results[1].rejected)
    support.contains(results[2].rejected, "[1] is 3.0, not 2.0")
  end)

  it("warns if a list that cannot be blanked holds the results already", function()
    local fill = cuda.kernel(function(list)
      local i = cuda.index()
      list[i] = i == 1 and 1 or 2.5
    end)
    local function warnings(list)
      return #support.warnings(function()
        fill:tune({ choices = { block = { 32, 64 } } }, list)
      end)
    end
    assert.same({ 1, 0 }, { warnings { 1, 2.5 }, warnings { 5, 0.5 } })
  end)

  it("rejects a candidate that writes an input, or leaves the output alone", function()
    local sources = {
      "float *out, float *in, int n) { int i = threadIdx.x; out[i] = 2 * in[i]; in[i] = 0; }",
      "const float *out, const float *in, int n) {}",
      "float *out, float *in, int n) { out[threadIdx.x] = in[threadIdx.x] + in[threadIdx.x]; }",
    }
    local out, input = cuda.zeros(N), cuda.array(numbers)
    local _, report = twice:tune({
      choices = { source = { 1, 2, 3 } },
      make = function(choice)
        return cuda.compile(
          "__global__ void other(" .. sources[choice.source],
          { async = true, grid = 1, block = N }
        )
      end,
    }, out, input, N)
    local results = by_choice(report, "source")
    support.contains(results[1].rejected, "in differs")
    support.contains(results[2].rejected, "out differs")
    assert.is_nil(results[3].rejected)
    assert.same(numbers, input:totable())
  end)

  it("warns, and gives the kernel itself, if every candidate is rejected", function()
    local best
    local warnings = support.warnings(function()
      best = twice:tune({ choices = { MODE = { 5 } } }, cuda.zeros(N), cuda.array(numbers), N)
    end)
    assert.equal(twice, best)
    support.contains(warnings[1], "every candidate was rejected", "out differs")
  end)

  it("warns where the data cannot show a wrong candidate", function()
    local warnings = support.warnings(function()
      twice:tune({ choices = { block = { 64 } } }, cuda.zeros(N), cuda.zeros(N), N)
    end)
    support.contains(warnings[1], "gives only zeros", "real or random data")
  end)

  -- With WRONG, each kernel is the fastest, and gives other results.
  local traps = cuda.compile(
    [=[
  #define I threadIdx.x
  __device__ int total;
  __global__ void reverse(float *x) { float own = x[I]; __syncthreads(); if (!WRONG) x[63 - I] = own; }
  __global__ void highest(const float *x, int *out) { if (!WRONG) atomicMax(out, (int)x[I]); }
  __global__ void tiny(const float *x, float *out) { if (I) out[I] = WRONG ? 0 : x[I] * 1e-9f; }
  __global__ void far(const float *x, float *out) { out[I] = !I ? 1e30f : WRONG ? 0 : x[I]; }
  __global__ void copy(const float *x, float *out) { out[I] = WRONG ? 0 : x[I]; }
  __global__ void again(const float *x, float *out) { if (!WRONG) out[I] = x[I]; }
  __global__ void count() { if (!WRONG) atomicAdd(&total, 1); }
  struct Size { int n; };
  __global__ void part(const float *x, float *out, int n, Size size) {
    if (I < (WRONG ? 32 : n + size.n)) out[I] = x[I];
  }]=],
    { defines = { WRONG = 0 }, grid = 1, block = 64 }
  )

  local function is_rejected(name, ...)
    local _, report = traps:kernel(name):tune({ choices = { WRONG = { 0, 1 } } }, ...)
    local results = by_choice(report, "WRONG")
    assert.is_nil(results[0].rejected)
    return results[1].rejected ~= nil
  end

  local first_64 = { table.unpack(numbers, 1, 64) }

  it("does not blank an array that the results depend on", function()
    assert.is_true(is_rejected("reverse", cuda.array(first_64)))
    assert.is_true(is_rejected("highest", cuda.array(first_64), cuda.zeros(1, "int32")))
  end)

  it("does not let huge or unwritten elements excuse the others", function()
    assert.is_true(is_rejected("tiny", cuda.array(first_64), cuda.zeros(64)))
    assert.is_true(is_rejected("far", cuda.array(first_64), cuda.zeros(64)))
  end)

  it("compares tables that hold the results already, and variables", function()
    assert.is_true(is_rejected("again", first_64, { table.unpack(first_64) }))
    assert.is_true(is_rejected "count")
  end)

  it("finds the first and the number of wrong elements in a long array", function()
    local compare = require "cudalua.tuning.compare"
    local right = cuda.ones { 3, 100000 }
    local got = right:copy()
    got[2][40000], got[3][100000] = 2, 3
    local describe = compare.difference(got, compare.expect(right, "a", {}))
    assert.equal("a differs in 2 of 300000 elements: [2][40000] is 2.0, not 1.0", describe())
  end)

  it("does not keep a choice that the data could not prove", function()
    local warnings = support.warnings(function()
      assert.is_false(is_rejected("copy", cuda.zeros(64), cuda.zeros(64)))
    end)
    assert.equal(1, #warnings)
    assert.is_true(is_rejected("copy", cuda.array(first_64), cuda.zeros(64)))
  end)

  it("searches again for another size in a float or a struct", function()
    local x, out = cuda.array(first_64), cuda.zeros(64)
    assert.is_false(is_rejected("part", x, out, 2 ^ 5, { n = 0 }))
    assert.is_true(is_rejected("part", x, out, 2 ^ 6, { n = 0 }))
    assert.is_true(is_rejected("part", x, out, 2 ^ 5, { n = 1 }))
  end)

  it("searches again if a kernel in Lua reads another number", function()
    local function scale(factor)
      return cuda.kernel(function(out)
        out[cuda.index()] = factor
      end)
    end
    local factor
    local function passes(own, other)
      factor = other
      local function make(choice)
        return scale(choice.block == 64 and factor or own)
      end
      local options = { choices = { block = { 64, 1024 } }, make = make }
      local _, report = scale(own):with({ block = 1024 }):tune(options, cuda.zeros(64))
      return not by_choice(report, "block")[64].rejected
    end
    assert.same({ true, false }, { passes(1.5, 1.5), passes(2.5, 1.5) })
  end)

  it("does not keep a search that ran out of memory", function()
    local failure = "not enough memory"
    local function make(choice)
      return choice.block == 64 and failure and error(failure) or twice
    end
    local function tune()
      local options = { choices = { block = { 64, 128 } }, make = make }
      return select(2, twice:tune(options, cuda.zeros(32), cuda.ones(32), 32))
    end
    assert.equal(failure, tune()[2].rejected)
    failure = nil
    assert.is_nil(tune()[2].rejected)
  end)

  it("stops at its budget", function()
    local _, report = twice:tune({ budget = 0 }, cuda.zeros(N), cuda.array(numbers), N)
    assert.equal(1, #report)
    support.contains(report.note, "budget")
  end)

  it("keeps its choice for that code and size", function()
    local mode, made = 1, 0
    local options = {
      choices = { block = { 64, 128 } },
      make = function()
        made = made + 1
        return cuda.kernel(SOURCE, { defines = { MODE = mode } })
      end,
    }
    local function tune(n)
      made = 0
      local _, report = twice:tune(options, cuda.zeros(n), cuda.ones(n), n)
      return report, (report.note or ""):find "From the cache" ~= nil
    end
    local first, second = tune(64), tune(64)
    assert.same({ 1, first[1], first[2] }, { made, second[1], second[2] })
    assert.same({ true, false }, { select(2, tune(64)), (select(2, tune(65))) })
    mode = 5 -- now wrong, with the same options
    support.warnings(function()
      support.contains(tune(64)[1].rejected, "out differs")
    end)
  end)

  it("refuses bad options", function()
    local function fails(options, ...)
      support.fails(function()
        twice:tune(options, cuda.zeros(N), cuda.ones(N), N)
      end, "tune_spec.lua:", ...)
    end
    fails(cuda.zeros(1), "the options come before the kernel's arguments")
    fails({ choice = {} }, "choices")
    fails({ choices = { block = 64 } }, "a list of values for each name")
    fails({ choices = { Mode = { 1 } } }, "never mentions Mode")
    fails({ rtol = -1 }, "rtol needs a number of at least 0")
    fails({ launch = function() end }, "nothing to try")
    support.fails(function()
      cuda
        .kernel(function(x)
          x[1] = 1
        end)
        :tune({ choices = { TILE = { 1 } } }, cuda.zeros(1))
    end, "give make = function(choice)")
  end)

  local SCRIPT = ([[
    local twice = cuda.kernel([=[%s]=], { defines = { MODE = 0 } })
    local out, input = cuda.zeros(64), cuda.ones(64)
    local best, report = twice:tune({ choices = { MODE = { 1, 3 } } }, out, input, 64)
    best(input, input, 64)
    print(#report, report[1].choice.MODE, report.note, out:sum(), input:sum())
  ]]):format(SOURCE)

  -- A kernel's code names its file, so only a run of the same file can find a kept choice.
  local function runner(script)
    local folder = support.folder()
    local path = support.write(folder .. "/tune.lua", 'local cuda = require "cudalua"; ' .. script)
    return function()
      local env = support.environment { CUDALUA_CACHE = folder .. "/cache" }
      return support.shell("exec $LUA " .. path, { env = env })
    end
  end

  it("gives the best so far after Ctrl-C, and does not keep it", function()
    local script = [[
      local trial = require "cudalua.tuning.trial"
      local run = trial.run
      function trial.run(kernel, arguments) -- Ctrl-C comes while the endless candidate runs
        if kernel.ptx:find "ld.volatile" and not kernel.ptx:find "rem%.s32" then
          signaller = io.popen "sleep 0.3; kill -INT $PPID"
          kernel = kernel:with { timeout = 60 }
        end
        return run(kernel, arguments)
      end]] .. SCRIPT
    local run = runner(script)
    for _ = 1, 2 do
      local result = run()
      assert(result.ok, result.err)
      support.contains(result.out, "1\t1\t", "Interrupted", "\t0.0\t128.0")
    end
  end)

  it("stops for Ctrl-C while it checks a choice that it has kept", function()
    local script = [[
      local trial, is_kept = require("cudalua.core").trial, false
      local remember = trial.remember
      function trial.remember(key, text) -- Ctrl-C comes once, after the choice is found
        if is_kept then
          trial.remember = remember
          error "interrupted!"
        end
        is_kept = remember(key, text)
        return is_kept
      end]] .. SCRIPT:gsub("1, 3", "1")
    local run = runner(script)
    assert.is_true(run().ok)
    local result = run()
    assert.same({ false, "" }, { result.ok, result.out })
    support.contains(result.err, "interrupted!")
  end)

  it("shows its progress on a terminal, and only there", function()
    local script = "local cuda = require 'cudalua'" .. SCRIPT
    local path = support.write(support.folder() .. "/tune.lua", script)
    local env = { CUDALUA_CACHE = cuda.configure().cache }
    local terminal <close> = require("spec.command.terminal").open(support.lua .. " " .. path, env)
    terminal:expect "tuning twice: 1 of 2"
    terminal:expect "128.0"
    assert.equal("", support.run(SCRIPT:gsub("1, 3", "1"), { env = env }).err)
  end)
end)
