-- Checked mode beside unchecked launches and compute-sanitizer.
local bench = require "bench.harness"
local launchers = require "bench.checked_kernels"
local pattern = require "bench.pattern"

local sanitized

---compute-sanitizer is too slow to run in every round, so it runs once, in a process of its own.
---@param name string
---@return (fun(): number)? # nothing where it is not installed
local function sanitizer(name)
  if not sanitized then
    local script = package.searchpath("bench.checked_kernels", package.path)
    local pipe <close> = assert(io.popen(("compute-sanitizer lua5.4 '%s' 2>&1"):format(script)))
    sanitized = pipe:read "a"
  end
  local seconds = tonumber(sanitized:match(name .. "\t(%S+)") or "")
  return seconds and function()
    return seconds
  end
end

local function row(title, name, repeats, at_most, check)
  bench.row(title, function()
    local unchecked, checked, a, b, c, d = launchers(name)
    local rival = bench.on_gpu and sanitizer(name) or nil
    return {
      ours = bench.wall(repeats, checked),
      others = { unchecked = bench.wall(repeats, unchecked), ["compute-sanitizer"] = rival },
      targets = { { "unchecked", at_most = at_most }, rival and { "compute-sanitizer" } },
      check = function()
        check(checked, a, b, c, d)
      end,
    }
  end)
end

row("checked saxpy, 2^26", "saxpy", 50, 1.1, function(launch, a, x, y)
  pattern.fill(x, y)
  launch()
  bench.expect_elements(y, function(i)
    return a * pattern.at(i) + pattern.at(i + 1)
  end)
end)

row("checked naive matmul, 2048²", "matmul", 5, 3, function(launch, a, b, c, n)
  pattern.fill(a, b)
  launch()
  bench.expect_elements(c, function(i)
    return pattern.product(n, i)
  end, 1e-4)
end)
