-- CUDALUA_TEST_KERNELS sets how many kernels are tried, and CUDALUA_TEST_SEED which.
local cuda = require "cudalua"
local generator = require "spec.launch.generator"
local support = require "spec.support"

local COUNT = tonumber(os.getenv "CUDALUA_TEST_KERNELS") or 500
local SEED = tonumber(os.getenv "CUDALUA_TEST_SEED") or 1
local PER_MODULE, CALLS = 25, 3

local warning
cuda.configure {
  warn = function(text)
    warning = text
  end,
}

local function arguments(out, call)
  local sizes = table.move(call.sizes, 1, #call.sizes, 1, { 0, 0, 0, 0, 0, 0 })
  local list = { out, sizes, call.lo, 1000000 }
  for _, n in ipairs(call.sizes) do
    list[#list + 1], list[#list + 2] = n, cuda.full(1, n, "int32")
  end
  return table.unpack(list)
end

local function pack(numbers)
  return table.concat(support.list(#numbers, function(i)
    return string.pack("i4", numbers[i])
  end))
end

-- "proved" and "warned" ran. "refused" did not, and nor did "outside", for its bounds.
local function try(kernel, out, call)
  warning = nil
  local ok, message = pcall(function()
    kernel(arguments(out, call))
    cuda.synchronize()
  end)
  if warning then
    return "warned", warning
  elseif ok then
    return "proved"
  end
  local is_outside = message:find "was not launched"
  return is_outside and "outside" or message:find "block %(?%d" and "faulted" or "refused", message
end

describe("random kernels", function()
  local random, failures, tally = support.random(SEED), {}, {}

  local function count(name)
    tally[name] = (tally[name] or 0) + 1
  end

  local function complain(kernel, call, problem)
    local sizes, shape = table.concat(call.sizes, " "), table.concat(call.shape, " ")
    failures[#failures + 1] = ("%s\nsizes %s, shape %s, lo %d\n%s"):format(
      problem,
      sizes,
      shape,
      call.lo,
      kernel.source
    )
  end

  -- An array that lacks the last element which the kernel must reach. Where the bounds check misses
  -- that, only the emulator stops the kernel.
  local function try_short(kernel, compiled, call)
    local last = #call.expected
    while last > 0 and call.expected[last] == 0 do
      last = last - 1
    end
    if last > 1 and not support.on_gpu() then
      local out = cuda.zeros(last - 1, "int32")
      local outcome = try(compiled, out, call)
      count "short"
      count("short " .. outcome)
      if outcome == "proved" or outcome == "outside" and out:any() then
        complain(kernel, call, "a short array was taken")
      end
    end
  end

  local function run(compiled, call)
    local out = cuda.zeros(call.shape, "int32")
    local outcome, message = try(compiled, out, call)
    if outcome == "proved" and out:tobytes() ~= pack(call.expected) then
      return "wrong", "wrong in silence: " .. tostring(compiled:config(arguments(out, call)))
    end
    return outcome, message
  end

  -- Checked mode comes first, so that a guess can do no harm. It leaves out the bounds check.
  local function try_call(kernel, compiled, call)
    local outcome, message = run(compiled:with { checked = true }, call)
    if outcome == "proved" then
      outcome, message = run(compiled, call)
    end
    count(kernel.is_open and "open" or "guarded")
    count((kernel.is_open and "open " or "guarded ") .. outcome)
    if outcome == "wrong" or outcome == "outside" or outcome == "faulted" then
      complain(kernel, call, message)
    elseif outcome == "proved" and not kernel.is_open and not kernel.counts_only then
      try_short(kernel, compiled, call)
    end
  end

  setup(function()
    for first = 1, COUNT, PER_MODULE do
      local kernels, sources = {}, { generator.prelude }
      for i = 1, math.min(PER_MODULE, COUNT - first + 1) do
        kernels[i] = generator.kernel(random, "k" .. first + i - 1)
        sources[i + 1] = kernels[i].source
      end
      local module <close> = cuda.compile(table.concat(sources))
      for _, kernel in ipairs(kernels) do
        for i = 1, CALLS do
          -- A warning is given once for each name.
          local compiled = module:kernel(kernel.name):with { name = kernel.name .. "." .. i }
          try_call(kernel, compiled, generator.call(random, kernel))
        end
      end
    end
    if os.getenv "CUDALUA_TEST_KERNELS" then
      local names = {}
      for name, number in pairs(tally) do
        names[#names + 1] = name .. " " .. number
      end
      table.sort(names)
      print(table.concat(names, ", "))
    end
  end)

  it("are right, refused or warned about, and never refused for their bounds", function()
    assert(
      #failures == 0,
      #failures .. " failed:\n" .. table.concat(failures, "\n", 1, math.min(#failures, 8))
    )
  end)

  it("are nearly all proved where they have guards", function()
    assert.is_true(tally["guarded proved"] >= 0.95 * tally.guarded)
  end)

  it("are mostly stopped before the launch where an array is one element short", function()
    if support.on_gpu() then
      return pending "an overrun that is not stopped would harm a GPU's other arrays"
    end
    assert.is_true(tally["short outside"] >= 0.8 * tally.short)
  end)
end)
