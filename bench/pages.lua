-- What --update writes: every row into bench/results.md, and a selection into docs/performance.md.
local report = require "bench.report"

local pages = {}

local LAUNCH = "launch with 4 checked arguments, automatic grid"

-- The manual's rows. Each has its name in bench/results.md, and then its name in the manual if
-- that differs.
pages.selection = {
  {
    title = "Calls",
    { LAUNCH, "A repeated launch: saxpy, 256 elements" },
    { LAUNCH .. ", other sizes in turn", "Launches on 256 and 255 elements in turn" },
    { "Lua kernel: launch with 3 arguments", "A launch of a Lua kernel, 256 elements" },
    { "`x + y`, 256 elements, collection included", "`x + y`, 256 elements" },
    {
      "process start to first result, cache warm",
      "Process start to first result, 3 elements, kernel cached",
    },
  },
  {
    title = "Kernels",
    { "Lua kernel: heat, bounds on", "In Lua: a five-point stencil, 16384²" },
    { "Lua kernel: matmul, bounds on", "In Lua: a tiled matrix product, 2048²" },
    { "Lua kernel: path tracer, 1080p", "In Lua: a recursive path tracer with classes, 1080p" },
    {
      "Lua kernel: first call of a later kernel, cache cold",
      "Compiling and running one more Lua kernel, 2^16",
    },
    { "checked saxpy, 2^26", "Checked mode: saxpy, 2^26" },
    { "checked naive matmul, 2048²", "Checked mode: a naive matrix product, 2048²" },
  },
  {
    title = "Large arrays",
    { "`a + b`, 2^28" },
    { "`sum`, 2^28" },
    { "`cumsum`, 2^28" },
    { "`sort`, 2^26" },
    { "`matmul`, 8192²" },
    { "transposed copy, 16384 × 16384 float32", "A transposed copy, 16384²" },
    {
      "cuda.map of 2*a + b*c - 1, 2^28",
      "`cuda.map` of `2*a + b*c - 1`, 2^28, beside `cupy.fuse`",
    },
    {
      "cuda.mapreduce of (a-b)^2, 2^28, beside a fused rival",
      "`cuda.mapreduce` of `(a-b)^2`, 2^28, beside a `ReductionKernel`",
    },
  },
  {
    title = "Whole programs, written with operators",
    { "black_scholes: time", "Black–Scholes, 2^26" },
    { "jacobi: time", "A five-point stencil, 8192²" },
    { "softmax: time", "Softmax, 32768 × 2048" },
    { "nbody: time", "Forces among 8192 bodies" },
    { "conjugate_gradient: time", "Ten steps of conjugate gradients, 4096²" },
    {
      "black_scholes to masked_loss: time, geometric mean of 11",
      "The geometric mean of 11 large programs",
    },
    { "lorenz_small: time", "282 operations on 4096 elements" },
    { "lorenz_small: time as a graph", "The same as a graph" },
  },
  {
    title = "The library",
    { "fft, 1024 complex64", "`fft`, 1024 `complex64`" },
    { "fftn, 4096² complex64", "`fftn`, 4096² `complex64`" },
    { "solve, 4096²", "`solve`, 4096²" },
    { "svd, 2048²", "`svd`, 2048²" },
    { "`median`, 2^26" },
    { "`unique`, 2^26" },
    { "gaussian with sigma 3, 8192²", "A Gaussian blur with sigma 3, 8192²" },
    { "loading 1 GiB of safetensors, in 256 tensors", "Loading 1 GiB of safetensors" },
  },
  {
    title = "Analysing and tuning",
    { "analyze a product of 1024²", "`analyze` of a matrix product, 1024²" },
    { "tune 48 tiled products, cache cold", "`tune` of 48 tiled matrix products, cache cold" },
  },
  {
    title = "Smaller arrays",
    { "`a + b`, 2^22" },
    { "`cumsum`, 2^22" },
    { "`matmul`, 64²" },
  },
  {
    title = "Transfers",
    { "table of 10^7 numbers to an array", "A table of 10^7 numbers to an array" },
    { "array of 10^7 numbers to a table", "An array of 10^7 numbers to a table" },
    { "pinned copy to the device, 256 MiB", "A pinned copy to the device, 256 MiB" },
  },
}

---The text of bench/results.md.
---@param machine string The line that names the hardware.
---@param rows table From report.parse.
---@return string
function pages.results(machine, rows)
  local text = "# Benchmark results\n\n`lua5.4 bench/run.lua --update` writes this file. "
    .. "[README.md](README.md) explains the method and the columns.\n\n"
    .. machine
    .. "\n\n"
    .. report.header
  for _, row in ipairs(rows) do
    text = text .. row.line
  end
  return text
end

---The text of docs/performance.md, with a new table between its markers.
---@param page string
---@param machine string
---@param rows table
---@return string
function pages.manual(page, machine, rows)
  local before, after = page:match "^(.-<!%-%- table %-%->\n).*(<!%-%- end %-%->.*)$"
  assert(before, "docs/performance.md needs the markers <!-- table --> and <!-- end -->")
  local lines = { machine, "", "| Work | cudalua | Rivals | Ratio |", "|---|---|---|---|" }
  for _, group in ipairs(pages.selection) do
    lines[#lines + 1] = ("| **%s** | | | |"):format(group.title)
    for _, names in ipairs(group) do
      local row = rows[names[1]]
      local cells = row and { row.ours, report.rivals(row), report.ratios(row) }
        or { "not measured", "", "" }
      lines[#lines + 1] = ("| %s | %s |"):format(names[#names], table.concat(cells, " | "))
    end
  end
  return before .. table.concat(lines, "\n") .. "\n" .. after
end

return pages
