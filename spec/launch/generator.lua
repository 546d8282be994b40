-- Random kernels with ordinary indexing. Each adds 1 to every element of a box of coordinates that
-- it is meant to visit, so the expected result is a plain loop over that box.

local generator = {}

local function pick(random, list)
  return list[random(#list)]
end

local function fill(template, words)
  return (template:gsub("%$(%w+)", words))
end

-- `$i` is the index, `$n` the count, `$lo` a small scalar and `$big` a large one. `keeps` says
-- which coordinates from 0 to n - 1 pass, where not all do.
local GUARDS = {
  { "$i < $n" },
  { "$i < $n" },
  { "$n > $i" },
  { "$i + 1 <= $n" },
  { "!($i >= $n)" },
  { "3 * $i < 3 * $n" },
  { "$i < min($n, $big)" },
  { "$i < $n && $i < $big" },
  { "$n - (long long)$i > 0" },
  { "$i < sizes.$n" },
  { "$i / 7 < ($n + 6) / 7 && $i != $n && $i <= $n" },
  { "$i + $lo < $n + $lo" },
  { "($i << 2) < 4 * $n" },
  { "$i * ($lo + 1) < $n * ($lo + 1)" },
  { "(int)$i >= $lo && $i < $n", keeps = "i >= lo" },
  { "$n > $lo && (unsigned)($i - $lo) < (unsigned)($n - $lo)", keeps = "i >= lo" },
  { "$i > 0 && (int)$i < $n - 1", keeps = "i > 0 and i < n - 1" },
  { "$i < $n && $i % 2 == 0", keeps = "i % 2 == 0" },
  { "$i % 3 != 1 && $i < $n", keeps = "i % 3 ~= 1" },
  { "$i / 4 < $n / 4", keeps = "i // 4 < n // 4" },
  { "$i / 5 < $n / 5", keeps = "i // 5 < n // 5" },
  { "$i / 7 < $n / 7", keeps = "i // 7 < n // 7" },
  { "$i / ($lo + 1) < $n / ($lo + 1)", keeps = "i // (lo + 1) < n // (lo + 1)" },
  { "$i < $n && (unsigned)$i * 2654435761u < 2000000000u", keeps = "i * 2654435761 % 2^32 < 2e9" },
  { "(long long)$i * $i < $n", keeps = "i * i < n" },
}

local GLOBAL = "blockIdx.$a * blockDim.$a + threadIdx.$a"

-- How one of CUDA's axes `$a` gives the coordinate `$i`, or two of them. `$G` is a guard, `$K` a
-- block size, and `$C` a count for each thread. Only so many coordinates fit where there is `most`.
local FORMS = {
  { "$T $i = " .. GLOBAL .. "; if ($G) {", weight = 6 },
  { "$T $i = threadIdx.$a + blockDim.$a * ($T)blockIdx.$a; if (!($G)) return; {", weight = 3 },
  { "$T $i = blockIdx.$a * $K + threadIdx.$a; if ($G) {", weight = 3 },
  { "$T $i = blockIdx.$a; if ($G) {" },
  { "$T $i = threadIdx.$a; if ($G) {", most = true },
  { "int $j = " .. GLOBAL .. " + 1, $i = $j - 1; if ($j >= 1 && $j <= $n) {" },
  { "int $j = " .. GLOBAL .. ", $i = $n - 1 - $j; if ($i >= 0) {" },
  { "int $j = " .. GLOBAL .. ", $i = $j / $C; if ($i < $n && $j % $C == 0) {" },
  { "for ($T $i = " .. GLOBAL .. "; $i < $n; $i += gridDim.$a * blockDim.$a) {", weight = 2 },
  { "for ($T $i = blockIdx.$a * $K + threadIdx.$a; $i < $n; $i += gridDim.$a * $K) {" },
  { "for ($T $i = blockIdx.$a; $i < $n; $i += gridDim.$a) {" },
  { "for ($T $i = threadIdx.$a; $i < $n; $i += blockDim.$a) {" },
  { "for ($T $i = threadIdx.$a; $i < $n; $i += $K) {" },
  { "int $j = (" .. GLOBAL .. ") * $C; for (int $i = $j; $i < min($j + $C, $n); $i++) {" },
  { "$T $j = " .. GLOBAL .. "; for (int k = 0; k < $C; k++) { $T $i = $j * $C + k; if ($G) {" },
  {
    "for (int k = 0; k < $C; k++) { $T $i = (blockIdx.$a * $C + k) * blockDim.$a + threadIdx.$a; "
      .. "if ($i < $n) {",
  },
  {
    "for (int k = 0; k < $C; k++) { $T $i = (blockIdx.$a * $C + k) * $K + threadIdx.$a; "
      .. "if ($i < $n) {",
  },
  { "int $j = " .. GLOBAL .. ", $i = $j / $n2, $i2 = $j % $n2; if ($j < $n * $n2) {", pair = true },
  { "int $j = " .. GLOBAL .. ", $i = $j / $n2, $i2 = $j - $i * $n2; if ($i < $n) {", pair = true },
  { "$T $i = blockIdx.$a, $i2 = threadIdx.$a; if ($G && $i2 < $n2) {", pair = true, most = true },
  {
    "$T $i = blockIdx.$a; if ($G) for (int $i2 = threadIdx.$a; $i2 < $n2; $i2 += blockDim.$a) {",
    pair = true,
  },
  { "int $i = " .. GLOBAL .. "; if ($i < *limit$p) {", is_open = true },
  { "$T $i = " .. GLOBAL .. "; {", is_open = true, weight = 2 },
  { "$T $i = blockIdx.$a * $K + threadIdx.$a; {", is_open = true },
  { "$T $i = blockIdx.$a; {", is_open = true },
  { "int $i = blockIdx.$a, $i2 = threadIdx.$a; {", is_open = true, pair = true, most = true },
  {
    "int each$p = $n / (gridDim.$a * blockDim.$a), $j = ("
      .. GLOBAL
      .. ") * each$p; "
      .. "for (int $i = $j; $i < $j + each$p; $i++) {",
    is_open = true,
  },
}

local WEIGHTED = {}
for _, form in ipairs(FORMS) do
  for _ = 1, form.weight or 1 do
    WEIGHTED[#WEIGHTED + 1] = form
  end
end

local function shuffled(random, list)
  for i = #list, 2, -1 do
    local other = random(i)
    list[i], list[other] = list[other], list[i]
  end
  return list
end

-- Adds to the kernel the coordinates that one of CUDA's axes gives.
local function add_axis(random, kernel, axis, rank)
  local form, guard = pick(random, WEIGHTED), pick(random, GUARDS)
  local first = #kernel.coordinates + 1
  local words = {
    a = axis,
    p = first,
    i = "i" .. first,
    j = "j" .. first,
    n = "n" .. first,
    i2 = "i" .. first + 1,
    n2 = "n" .. first + 1,
    lo = "lo",
    big = "big",
    T = pick(random, { "int", "int", "unsigned", "size_t", "long long" }),
    K = pick(random, ({ { 32, 64, 96, 128, 256, 512 }, { 8, 16, 32 }, { 2, 4, 8 } })[rank]),
    C = pick(random, { 2, 3, 4, 8, 32 }),
  }
  words.G = "(" .. fill(guard[1], words) .. ")"
  local text = fill(form[1], words)
  local keeps = form[1]:find "%$G" and guard.keeps or "true"
  local most = form.most and ({ 1024, 32, 8 })[rank]
  kernel.lines[#kernel.lines + 1] = "  " .. text
  kernel.depth = kernel.depth + select(2, text:gsub("{", ""))
  kernel.is_open = kernel.is_open or form.is_open
  kernel.skips_rows = kernel.skips_rows or text:find "%* 2 %+ k; if .* %% 2 == 0"
  kernel.coordinates[first] =
    { keeps = load("local i, n, lo = ... return " .. keeps), most = not form.pair and most }
  if form.pair then
    kernel.coordinates[first + 1] = { keeps = load "return true", most = most }
  end
end

local TEMPLATE = [[
__global__ void %s(int *out, Sizes sizes, int lo, int big, %s) {
%s
  %s
%s}
]]

---A kernel's source and its description. Without `is_open`, it has a guard on every axis.
function generator.kernel(random, name)
  local kernel = { name = name, lines = {}, coordinates = {}, depth = 0 }
  local rank = pick(random, { 1, 1, 1, 2, 2, 3 })
  for _, axis in ipairs(shuffled(random, table.move({ "x", "y", "z" }, 1, rank, 1, {}))) do
    add_axis(random, kernel, axis, rank)
  end
  -- This compiles to the same code as a kernel whose unguarded rows are twice as long.
  if kernel.is_open and kernel.skips_rows then
    return generator.kernel(random, name)
  end
  local count, place, parameters = #kernel.coordinates, "0", {}
  kernel.order = {}
  for i = 1, count do
    kernel.order[i] = i
    parameters[i] = fill("int n$p, const int *limit$p", { p = i })
  end
  for _, i in ipairs(shuffled(random, kernel.order)) do
    place = place == "0" and "i" .. i or fill("($place) * n$p + i$p", { place = place, p = i })
  end
  kernel.counts_only = not kernel.is_open and random(6) == 1
  local action = kernel.counts_only and "atomicAdd(out, 1 + (int)($place) % 5);"
    or pick(random, { "out[$place] += 1;", "out[$place] += 1;", "atomicAdd(&out[$place], 1);" })
  kernel.source = TEMPLATE:format(
    name,
    table.concat(parameters, ", "),
    table.concat(kernel.lines, "\n"),
    fill(action, { place = place }),
    ("}"):rep(kernel.depth)
  )
  return kernel
end

generator.prelude = "struct Sizes { int n1, n2, n3, n4, n5, n6; };\n"

-- Sizes cluster around the edges of the usual blocks.
local function size(random, coordinates, most)
  local edges = { { 32, 128, 256, 512, 1024, 2048 }, { 8, 16, 32, 64 }, { 4, 8, 16 } }
  local edge = pick(random, edges[coordinates] or { 2, 4 })
  return math.min(most or math.huge, random(3) == 1 and random(edge) or edge + random(-1, 1))
end

---The sizes for one call, the shape of its array, and what that must hold afterwards.
function generator.call(random, kernel)
  local call = { sizes = {}, shape = {}, lo = random(0, 5), expected = {} }
  for i, coordinate in ipairs(kernel.coordinates) do
    call.sizes[i] = size(random, #kernel.coordinates, coordinate.most)
  end
  local function visit(depth, place, is_kept)
    local axis = kernel.order[depth]
    if not axis then
      call.expected[place + 1] = is_kept and 1 or 0
      return
    end
    local n, keeps = call.sizes[axis], kernel.coordinates[axis].keeps
    call.shape[depth] = n
    for i = 0, n - 1 do
      visit(depth + 1, place * n + i, is_kept and keeps(i, n, call.lo))
    end
  end
  visit(1, 0, true)
  if kernel.counts_only then
    local total = 0
    for place, visits in ipairs(call.expected) do
      total = total + visits * (1 + (place - 1) % 5)
    end
    call.expected, call.shape = { total }, { 1 }
  elseif random(2) == 1 then
    call.shape = { #call.expected }
  end
  return call
end

return generator
