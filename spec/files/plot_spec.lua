local cuda = require "cudalua"
local support = require "spec.support"

local folder = support.folder()

-- Gives what a call writes to the default output, which here is a file.
local function printed(fn, ...)
  local old, path = io.output(), folder .. "/output"
  io.output(path)
  local ok, problem = pcall(fn, ...)
  io.close()
  io.output(old)
  assert(ok, problem)
  return support.read(path)
end

-- Gives the file, and the steps of its line.
local function svg(x, y, title)
  local options = { file = folder .. "/plot.SVG", title = title }
  if y then
    cuda.plot(x, y, options)
  else
    cuda.plot(x, options)
  end
  local text = support.read(options.file)
  return text, text:match 'round" d="(.-)"'
end

local function refuses(fn, arguments, ...)
  support.fails(function()
    fn(table.unpack(arguments))
  end, "plot_spec.lua:", ...)
end

local with_codecs = package.searchpath("cudalua.codecs", package.cpath) and it or pending

describe("cuda.plot", function()
  it("draws a line between its axes, with a title and the ranges", function()
    local text = printed(cuda.plot, { 10, 20 }, cuda.array { -1, 1 }, { title = "Rise\27[2J" })
    support.contains(text, "Rise [2J\n", "2 points; y from -1 to 1; x from 10 to 20\n")
    assert.matches("\n +1 ┤ +[^ \n]+\n", text)
    assert.matches("\n +%-1 ┤[^ \n]+\n +└┬.*┬\n +10 .* 20\n", text)
  end)

  it("places the points of an SVG, and breaks the line where a value is not finite", function()
    local text, steps = svg { 0, 4, 0 / 0, 1, math.huge }
    assert.equal("M0 360h0L160 0M480 270h0", steps)
    support.contains(text, ">5 points; y from 0 to 4 (2 NaN or infinite)<", ">3.5</text>")
    assert.equal("M640 360h0L0 0", select(2, svg({ 2, 1 }, { 5, 6 })))
  end)

  it("keeps a title as text", function()
    support.contains(
      svg({ 1 }, nil, "</text><b>&%s\0é"),
      ">&lt;/text&gt;&lt;b&gt;&amp;%s é</text>"
    )
    support.contains(svg({ 1 }, nil, "caf\xe9"), ">café</text>")
  end)

  it("copes with constant, missing and extreme data", function()
    local cases = {
      ["y constant at 5"] = { 5, 5 },
      ["1 point; y constant at 0"] = { 0 },
      ["y has no finite values"] = { 0 / 0 },
      ["0 points"] = {},
      ["y from -1.7e308 to 1.7e308"] = { -1.7e308, 1.7e308 },
      ["y constant at 1.79e308"] = { 1.79e308 },
      ["y from 1 to 1.0000000000000002"] = { 1, 1 + 2 ^ -52 },
      ["y from 0 to 4.94066e-324"] = { 0, 5e-324 },
    }
    for caption, values in pairs(cases) do
      support.contains(printed(cuda.plot, values), caption)
      local text = support.contains(svg(values, values), caption)
      assert.is_nil(text:find "nan" or text:find "inf%A")
    end
    assert.equal("M0 180h0L640 180", select(2, svg { 5, 5 }))
  end)

  it("reads every dtype, and views", function()
    for dtype in ("float16 bfloat16 float64 int8 int16 int32 int64"):gmatch "%S+" do
      support.contains(printed(cuda.plot, cuda.array({ 3, -100 }, dtype)), "from -100 to 3")
    end
    for size, most in pairs { [1] = "255", [2] = "65535", [4] = "4294967295", [8] = "1.8446744" } do
      local a = cuda.frombytes(("\0"):rep(size) .. ("\255"):rep(size), "uint" .. 8 * size)
      support.contains(printed(cuda.plot, a), "from 0 to " .. most)
    end
    local column = cuda.array({ { 1, 2 }, { 3, 4 } }, { pitched = true }):slice({}, { 2, 2 })
    support.contains(printed(cuda.plot, column), "from 2 to 4")
  end)

  it("keeps a single spike among very many points, in a small file", function()
    local count = support.on_gpu() and 100000001 or 100001
    local y <close> = cuda.zeros(count)
    y[count // 4 + 1] = 1
    local text, steps = svg(y)
    support.contains(text, count .. " points; y from 0 to 1")
    support.contains(steps, "M0 360v-0", "M160 360v-360", "M640 360v-0")
    assert.is_true(#text < 30000)
  end)

  it("follows a curve of many points that turns back", function()
    local function wave(fn)
      return support.list(20001, function(i)
        return fn(i * math.pi / 10000)
      end)
    end
    local _, steps = svg(wave(math.cos), wave(math.sin))
    support.contains(steps, "M320 360v-0M320 0v-0")
  end)

  it("refuses what it cannot draw", function()
    refuses(cuda.plot, { { 1, 2 }, { 1 } }, "x has 2 values, but y has 1")
    refuses(cuda.plot, { cuda.zeros { 2, 3 } }, "one axis", "{2, 3}", "cuda.show")
    refuses(cuda.plot, { cuda.zeros(2, "float2") }, "float2", ":field")
    refuses(cuda.plot, { math.sin }, "expected an array", "a function")
    refuses(cuda.plot, { { 1 }, { titel = "" } }, '"title"')
    refuses(cuda.plot, { { 1 }, { title = 5 } }, "title needs a string")
    refuses(cuda.plot, { { 1 }, { file = folder .. "/a.pdf" } }, ".svg or .png")
    refuses(cuda.plot, { { 1 }, { format = "pdf" } }, '"svg" or "png"')
    refuses(cuda.plot, { { 1 }, { format = "svg", file = folder .. "/a.png" } }, "contradicts")
    refuses(cuda.plot, { { 1 }, { logy = 1 } }, "logy needs a boolean")
    refuses(cuda.plot, { cuda.zeros(2, "complex64") }, "complex", ":abs()")
    refuses(cuda.plot, { { { y = { 1 }, kind = "pie" } } }, '"scatter"', '"pie"')
    refuses(cuda.plot, { { { y = { 1 } }, { y = { 1 }, lable = "" } } }, "series 2", '"label"')
    refuses(cuda.plot, { { { y = { 1 } }, { x = { 1 } } } }, "series 2", "as y")
    refuses(cuda.plot, { { { y = { 1 } }, title = "" } }, "options follow it")
  end)
end)

describe("a list of series", function()
  local function as_svg(series, options)
    options = options or {}
    options.format = "svg"
    return cuda.plot(series, options)
  end

  local function steps_of(text)
    return text:match 'round" d="(.-)"'
  end

  -- The left, top, width and height of each rectangle in the first series' colour.
  local function bars_of(text)
    local bars = {}
    for x, y, width, height in
      text:gmatch '<rect x="(%S+)" y="(%S+)" width="(%S+)" height="(%S+)" fill="#1f62b4"'
    do
      bars[#bars + 1] = { tonumber(x), tonumber(y), tonumber(width), tonumber(height) }
    end
    return bars
  end

  local two = {
    { x = { 0, 1 }, y = { 0, 1 }, kind = "scatter", label = "a<b" },
    { x = { 0, 2 }, y = { 4, 0 }, label = "R&D" },
  }

  it("shares its axes, and has labels and a legend, which are text in an SVG", function()
    local text = as_svg(two, { xlabel = "</text>", ylabel = "µ\0" })
    support.contains(text, ">a&lt;b<", ">R&amp;D<", ">&lt;/text&gt;<", 'rotate(-90)">µ <')
    support.contains(text, ">4 points; y from 0 to 4; x from 0 to 2<")
    -- Each axis has 3% more at both ends, so 0 lies at 640 * 0.03 / 1.06.
    support.contains(text, '"M18.11 10.19h0L621.89 349.81"', '"M18.11 349.81h0M320 264.91h0"')
  end)

  it("may be a list of arrays", function()
    local a, b = cuda.array { 1, 2 }, cuda.array { 3 }
    assert.equal(as_svg { { y = a }, { y = b } }, as_svg { a, b })
  end)

  it("is told apart in the terminal, by symbols or by colour", function()
    local text = printed(cuda.plot, two, { xlabel = "across", ylabel = "up" })
    assert.matches("^up\n.*┤ +%*.*\n +across\n +%* a<b\n +⠶ R&D\n", text)
    local script = [[require("cudalua.core").terminal_size = function() return 40, 12 end
      cuda.plot { { y = { 1, 2 } }, { y = { 2, 1 }, label = "b" } }]]
    local env = { TERM = "xterm", NO_COLOR = false, COLORTERM = "truecolor" }
    support.contains(support.output(script, { env = env }), "\27[38;2;224;123;16m⠶\27[0m b")
  end)

  it("has bars that stand on 0, side by side, or between a histogram's edges", function()
    local up, down = table.unpack(bars_of(as_svg { y = { 3, -1 }, kind = "bar" }))
    support.near({ 3 * down[4], up[2] + up[4] }, { up[4], down[2] }, 1e-3)
    support.near({ 640 * 0.2 / 2.2, 640 * 0.8 / 2.2 }, { up[1], up[3] }, 1e-3)
    local edges = as_svg { x = { 0.5, 1.5, 2.5 }, y = { 3, -1 }, kind = "bar" }
    assert.same({ up, down }, bars_of(edges))
    local half = bars_of(as_svg({ { y = { 3, -1 } }, { y = { 1, 1 } } }, { kind = "bar" }))[1]
    support.near({ up[1], up[3] / 2 }, { half[1], half[3] }, 1e-3)
  end)

  it("may have log axes, which leave out and count what is not positive", function()
    local series = { x = { 1, 10, 20, 100 }, y = { 1e-8, 1e-4, 0, 1 } }
    local text = as_svg(series, { logx = true, logy = true })
    assert.equal("M0 360h0L320 180M640 0h0", steps_of(text))
    support.contains(text, ">1e-7<", ">50<", "(1 NaN, infinite or not positive)")
    support.contains(as_svg({ y = { 20, 30 } }, { logy = true }), ">22<")
  end)

  it("is drawn on the device when it is long, and keeps its kind", function()
    local y <close> = cuda.ones(20001)
    y[10001] = 100
    support.contains(steps_of(as_svg({ y = y }, { logy = true })), "M320 360v-360")
    local dots = steps_of(as_svg { y = y, kind = "scatter" })
    support.contains(dots, "M320 350v-0M320 10v-0")
    support.contains(steps_of(as_svg { y = y, kind = "bar" }), "M320 360v-350", "M100 360v-3M")
  end)

  it("stays inside its figure, whatever its values", function()
    local r = support.random(5)
    local values = { 0, 1, -1, 5e-324, 1e-300, 1.7e308, -1.7e308, 0 / 0, 1 / 0, 1 + 2 ^ -52, 1e15 }
    for _ = 1, 40 * (tonumber(os.getenv "CUDALUA_TEST_TRIALS") or 1) do
      local list = support.list(r(2), function()
        local count, kind = r(0, 3), ({ "line", "scatter", "bar" })[r(3)]
        local function pick()
          return values[r(#values)]
        end
        return {
          x = r(2) == 1 and support.list(count, pick) or nil,
          y = support.list(count, pick),
          kind = kind,
        }
      end)
      local options = { logx = r(2) == 1, logy = r(2) == 1 }
      support.contains(printed(cuda.plot, list, options), "point")
      local text = as_svg(list, options)
      assert.is_nil(text:find "nan" or text:find "inf%A")
      for x, y in text:gmatch "[ML](%S+) ([%d.-]+)" do
        assert.is_true(math.abs(x - 320) <= 320 and math.abs(y - 180) <= 180)
      end
    end
  end)

  with_codecs("is drawn in a PNG, with its text, and warns of a letter that it lacks", function()
    local function drawn(title)
      return cuda.plot({ y = { 1 }, kind = "bar" }, { format = "png", title = title })
    end
    cuda.plot({ 1 }, { kind = "bar", title = "H", file = folder .. "/plot.png" })
    assert.is_true(drawn "H" == support.read(folder .. "/plot.png"))
    local pixels = cuda.image.decode(drawn "H")
    assert.same({ 0x1f, 0x62, 0xb4 }, pixels[200][360]:totable())
    local row = pixels:slice(18, {}, 1):tobytes() -- through the upper half of the letter
    assert.equal(2, select(2, row:gsub("[\0-\100]+", "")))
    local ascii = table.concat(support.list(126, string.char))
    local warnings = support.warnings(function()
      drawn(ascii .. "é日")
    end)
    support.contains(warnings[1], "plot_spec.lua:", '"日"', "SVG")
  end)
end)

describe("cuda.show", function()
  it("takes a title, and the ends of its scale", function()
    local text = printed(cuda.show, { { 0, 5, 99 } }, { title = "Heat", range = { 0, 10 } })
    assert.matches("^ +Heat\n.*┤ +[=+]+@+\n", text)
    support.contains(text, "0 [   ...", "@@@] 10\n", "from 0 to 99")
  end)

  it("draws shades where there is no colour, with axes, a scale and the range", function()
    local text = printed(cuda.show, { { -2, 0 / 0 }, { 0.1, 2 } })
    assert.matches("\n1 ┤ +%?+\n.*\n2 ┤%++@+\n", text)
    support.contains(text, "-2 [   ...", "@@@] 2\n", "{2, 2} from -2 to 2 (1 NaN or infinite)")
    assert.is_nil(text:find "\27")
  end)

  it("copes with constant and missing data, and thin arrays", function()
    support.contains(printed(cuda.show, cuda.ones(1000)), "{1000} constant at 1", "0.9 [")
    support.contains(printed(cuda.show, cuda.full({ 900, 1 }, 0 / 0)), "no finite values", "??")
  end)

  it("averages a very large array on the device", function()
    local side = support.on_gpu() and 10000 or 340
    local a <close> = cuda.zeros { side, side }
    a:slice({ 1, side // 2 }, { 1, -1, 2 }):assign(1)
    assert.matches("^ +│[=+]+\n.*│ +\n", printed(cuda.show, a))
  end)

  it("uses the colours that a terminal has", function()
    local function shown(env)
      local script = [[require("cudalua.core").terminal_size = function() return 40, 12 end
        cuda.show { { 0, 1 } } cuda.show(cuda.array({ { 0, 128, 255 } }, "uint8"))]]
      env.TERM, env.NO_COLOR, env.COLORTERM = "xterm", env.NO_COLOR or false, env.COLORTERM or false
      return support.output(script, { env = env })
    end
    support.contains(
      shown { COLORTERM = "truecolor" },
      "\27[38;2;68;1;84;48;2;68;1;84m▀",
      "\27[0m"
    )
    support.contains(shown {}, "\27[38;5;53;48;5;53m▀", "38;5;244;")
    assert.is_nil(shown { NO_COLOR = "1" }:find "\27")
  end)

  it("refuses what it cannot draw", function()
    refuses(cuda.show, { cuda.zeros { 2, 2, 5 } }, "{2, 2, 5}")
    refuses(cuda.show, { cuda.zeros { 0, 2 } }, "{0, 2}")
    refuses(cuda.show, { { 1 }, { colormap = "jet" } }, '"viridis"', '"jet"')
    refuses(cuda.show, { cuda.zeros { 1, 1, 3 }, { colormap = "gray" } }, "one channel")
    refuses(cuda.show, { { 1 }, { file = folder .. "/a.jpg" } }, ".png")
    for _, range in ipairs { { 1 }, { 1, 1 }, { 0, 0 / 0 }, { 0, math.huge }, { "0", "1" }, 5 } do
      refuses(cuda.show, { { 1 }, { range = range } }, "range needs")
    end
  end)

  local function figure(a, colormap)
    cuda.show(a, { file = folder .. "/figure.png", colormap = colormap })
    return cuda.image.load(folder .. "/figure.png")
  end

  with_codecs("writes a heat map as a PNG, with its colour scale to the right", function()
    local pixels = figure({ { 0, 1, 0 / 0 } }, "coolwarm")
    assert.same({ 0x3b, 0x4c, 0xc0 }, pixels[100][150]:totable())
    assert.same({ 0xb4, 0x04, 0x26 }, pixels[100][420]:totable())
    assert.same({ 0xf0, 0x1e, 0xdc }, pixels[100][700]:totable())
    local scale = pixels:slice({}, 840)
    assert.same({ 0xb4, 0x04, 0x26 }, scale[17]:totable())
    assert.same({ 0x3b, 0x4c, 0xc0 }, scale[16 + 256]:totable())
  end)

  with_codecs("gives an SVG, with its labels as text and its cells as a PNG", function()
    local text = cuda.show({ { 0, 2 } }, { format = "svg", title = "a<b", range = { 0, 1 } })
    support.contains(text, ">a&lt;b</text>", ">0.4</text>")
    local decoded = support.shell("base64 -d", { input = text:match 'base64,(.-)"' })
    local cells = cuda.image.decode(decoded.out)
    assert.same(
      { { 0x44, 0x01, 0x54 }, { 0xfd, 0xe7, 0x25 } },
      cells[1]:slice({ 1, -1, 767 }):totable()
    )
  end)

  with_codecs("writes an image in its own colours, over white where it is clear", function()
    local pixels = figure(cuda.array({ { { 10, 20, 30, 255 }, { 0, 0, 0, 51 } } }, "uchar4"))
    assert.same({ 10, 20, 30 }, pixels[100][100]:totable())
    assert.same({ 204, 204, 204 }, pixels[100][700]:totable())
  end)
end)
