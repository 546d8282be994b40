-- examples/lua_path_tracer.lua beside the same in CUDA C++, and the time that translating it takes.
local bench = require "bench.harness"
local cuda = require "cudalua"

local KINDS = { matte = 0, metal = 1, glass = 2, lamp = 3 }

local function nothing() end

local quiet = setmetatable({ print = nothing }, { __index = _G })
local show = cuda.show
cuda.show = nothing
local render, pixel_colour, scene, camera =
  assert(loadfile("examples/lua_path_tracer.lua", "t", quiet))()
cuda.show = show

local height, width, samples = bench.size(1080, 9), bench.size(1920, 16), bench.size(32, 2)

local function in_cuda_c(image, flags)
  local module = cuda.load("bench/peers/path_tracer.cu", { flags = flags })
  local rows = {}
  for i, ball in ipairs(scene) do
    rows[i] = {
      centre = ball.centre,
      radius = ball.radius,
      colour = ball.colour or ball.centre,
      kind = KINDS[ball.kind],
      fuzz = ball.fuzz or 0,
      refraction = ball.refraction or 0,
    }
  end
  local balls, pixels = cuda.array(rows, module:type "Ball"), image:reinterpret(module:type "Vec")
  local kernel = module:kernel "render"
  -- The recursion needs more than CUDA's usual stack, which a checked launch enlarges for good.
  kernel:with { checked = true }(pixels, 1, 1, 1, balls, #balls, camera.position, 1)
  return function()
    kernel(pixels, height, width, samples, balls, #balls, camera.position, camera.bounces)
  end
end

-- A ray in float32 may take another way than on the host, so a few pixels may differ.
local function expect_picture(image)
  local agreeing = 0
  for i = 1, 32 do
    local row, column = 1 + i * 7919 % height, 1 + i * 104729 % width
    local green = pixel_colour(row, column, height, width, samples).y
    agreeing = agreeing + (math.abs(image[row][column][2] - green) < 1e-3 and 1 or 0)
  end
  bench.expect(agreeing, 32, 0.15)
end

bench.row("Lua kernel: path tracer, 1080p", function()
  local image, kernel =
    cuda.empty { height, width, 3 }, cuda.kernel(render, { precision = "float32" })
  local function in_lua()
    kernel(image, samples)
  end
  local recursive, looping = in_cuda_c(image, {}), in_cuda_c(image, { "-DLOOP" })
  return {
    ours = bench.wall(3, in_lua),
    bare = bench.wall(3, recursive),
    others = { ["CUDA C with a loop"] = bench.wall(3, looping) },
    targets = { { "bare", "CUDA C with a loop", at_most = 1.1 } },
    check = function()
      for _, launch in ipairs { in_lua, recursive, looping } do
        image:assign(-1)
        launch()
        expect_picture(image)
      end
    end,
  }
end)

bench.row("Lua kernel: translating the path tracer", function()
  local image, kernel =
    cuda.empty { height, width, 3 }, cuda.kernel(render, { precision = "float32" })
  local source, compiles = kernel:source(image, samples), 0
  local function translate()
    collectgarbage() -- so that it reads the bytecode again
    local start = bench.clock()
    source = kernel:source(image, samples)
    return bench.clock() - start
  end
  local function compile()
    compiles = compiles + 1
    local unseen = ("%s// %d %d %d\n"):format(source, os.time(), compiles, math.random(0))
    local start = bench.clock()
    cuda.compile(unseen)
    return bench.clock() - start
  end
  return {
    ours = translate,
    others = { NVRTC = compile },
    targets = { { "NVRTC", at_most = 1.0 } },
    check = function()
      kernel(image, samples)
      expect_picture(image)
    end,
  }
end)
