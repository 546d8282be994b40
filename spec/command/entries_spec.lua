local command = require "spec.command.command"
local support = require "spec.support"

local function piped(input, env)
  return command.run("", { input = input, env = env or { CUDALUA_CHECK = false } })
end

local function prints(expected, input)
  assert.same({ ok = true, code = 0, out = expected, err = "" }, piped(input))
end

describe("the prompt, from a pipe", function()
  it("prints values and nothing else, and starts no driver", function()
    prints(
      '3\n"a"\tnil\ttrue\nshown\n0\n',
      [[
      1 + 2 -- a comment

      "a", nil, true;
      x = 1
      print "shown"
      require("spec.hooks").driver_calls()]]
    )
  end)

  it("takes entries of several lines, with any line ending", function()
    prints("1\n2\n3\n{1, 2}\n", "for i = 1, 2 do\r\n print(i)\r\nend\r\n1 +\n2\n{ 1,\n2 }\n")
  end)

  it("keeps locals as a script would", function()
    prints(
      '12\t2\n12\t"new"\nnil\t"hides nothing"\t"number"\nnil\n3\n6\nnil\n',
      [[
      local count, step <const> = 10, 2
      local function bump() count = count + step return count end
      bump(), step
      local before, count = count, "new"
      before, count
      local type, blank = "hides nothing"
      blank, type, _G.type(1)
      rawget(_G, "count")
      local n <const> = 3 do local inner = 1 end
      n
      _ * 2
      inner]]
    )
  end)

  it("keeps more locals than one function may have", function()
    local lines = support.list(300, function(i)
      return ("local v%d = (v%d or 0) + 1"):format(i, i - 1)
    end)
    prints("300\n", table.concat(lines, "\n") .. "\nv300")
    local all = table.concat(lines, "\n")
      .. "\n{"
      .. table.concat(lines, ","):gsub("local (%w+)[^,]*", "%1")
      .. "}"
    support.contains(piped(all).err, "more locals")
  end)

  it("goes on after errors, reports their lines, and ends with a failure", function()
    local result = piped [[
      cuda.ones(2):add(cuda.ones(3))
      function f()
        return nil + 1
      end
      f()
      x y
      "open
      setmetatable({}, { __tostring = function() error("unprintable", 0) end })
      "alive"
      if true then]]
    assert.same({ 1, '"alive"\n' }, { result.code, result.out })
    assert.matches("^stdin:1: [^\n]*{3}[^\n]*\nstdin:2: attempt", result.err)
    support.contains(
      result.err,
      "at stdin:2, in f\n",
      "near 'y'",
      "unfinished string",
      "unprintable",
      "'end' expected"
    )
  end)

  it("checks kernels unless told not to, so a bad one loses nothing", function()
    local result = piped [==[
      local a = cuda.array { 1, 2, 3 }
      local bad = cuda.kernel [=[
      __global__ void bad(float *x) {
        x[threadIdx.x + 3] = 0;
      }]=]
      bad(a)
      local double = cuda.kernel(function(x) local i = cuda.index() x[i] = 2 * x[i] end)
      double(a)
      a:totable()]==]
    assert.equal("{2.0, 4.0, 6.0}\n", result.out)
    support.contains(result.err, "bad wrote x[")
    assert.equal("false\n", piped("cuda.configure().checked", { CUDALUA_CHECK = "0" }).out)
  end)
end)

describe("an entry", function()
  it("compiles exactly where it is an expression or statements of Lua", function()
    local words = {}
    local tokens = "local a b = , ; 1 ( ) { } end do return function -- [[ ]] ' <const> ... _ENV"
    for word in tokens:gmatch "%S+" do
      words[#words + 1] = word
    end
    local random, session, compiled = support.random(9), require("cudalua.repl.session").new(), 0
    session:define("a", 1)
    for _ = 1, 20000 do
      local entry = table.concat(
        support.list(random(6), function()
          return words[random(#words)]
        end),
        " "
      )
      local valid = (load(entry) or load("return " .. entry)) ~= nil
      assert(valid == (session:compile(entry) ~= nil), entry)
      compiled = compiled + (valid and 1 or 0)
    end
    assert.is_true(compiled > 1000)
  end)
end)

describe("a value at the prompt", function()
  local function shown(value, width)
    return require "cudalua.repl.inspect"(value, width or 40, function(_, text)
      return text
    end)
  end

  it("is Lua that gives the same table", function()
    local random = support.random(7)
    local function any(depth)
      local kind = random(depth < 3 and 5 or 3)
      if kind <= 3 then
        local text = string.char(random(0, 255), random(0, 255))
        return ({ random(-9, 9), random() < 0.5, text })[kind]
      end
      local value = {}
      for i = 1, random(0, 4) do
        value[({ i, "end", "name", any(3) })[random(4)]] = any(depth + 1)
      end
      return value
    end
    for _ = 1, 300 do
      local value = { any(0) }
      assert.same(value, assert(load("return " .. shown(value)))())
    end
  end)

  it("has its keys in order, and fits the width", function()
    assert.equal('{1, [5] = 0, a = 2, ["b c"] = {}}', shown { 1, ["b c"] = {}, a = 2, [5] = 0 })
    assert.equal("{\n  1, 2, 3,\n  4, 5,\n}", shown(support.list(5, math.abs), 10))
    assert.equal("{\n  {1, 2},\n  {3, 4},\n}", shown({ { 1, 2 }, { 3, 4 } }, 10))
  end)

  it("stays short where it is long, deep or endless", function()
    local cycle = {}
    cycle.next = cycle
    assert.equal("{next = <cycle>}", shown(cycle))
    assert.equal("{{{{{...}}}}}", shown { { { { { { 1 } } } } } })
    assert.matches(
      "100, [^,]*99900 more,\n}$",
      (shown(support.list(100000, math.abs)):gsub("\n  ", " "))
    )
    assert.matches('^"x+" %.%.%. %(1000000 bytes%)$', shown(("x"):rep(1000000)))
    local row = support.list(100, math.abs)
    assert.is_true(#shown(support.list(100, function()
      return row
    end)) < 5000)
  end)

  it("is the text itself where that has several lines, and an object's own words", function()
    assert.equal("one\n\ttwo", shown "one\n\ttwo\n")
    assert.equal('"\\x1B[2J\\n"', shown "\27[2J\n")
    assert.equal("{event (not recorded)}", shown { require("cudalua").event() })
  end)
end)

describe("completion", function()
  local cuda = require "cudalua"
  local session = require("cudalua.repl.session").new()
  session:define("arrays", { cuda.zeros(1), named = cuda.stream() })
  session:define("cuda", cuda)
  session:define("text", "")
  session:define("ranks", cuda.world())
  session:define("object", setmetatable({ size = 1 }, { __index = { shrink = print } }))
  session:define("trap", setmetatable({}, { __index = error, __pairs = error }))

  for line, expected in pairs {
    ["x = arra"] = "arrays",
    ["rep"] = "repeat",
    ["'a' .. tostr"] = "tostring",
    ["f(cuda.ze"] = "zeros zeros_like",
    ["cuda.random.un"] = "uniform",
    ["arrays[1].sh"] = "shape",
    ["arrays[1]:su"] = "sub sum",
    ["arrays[1]:sh"] = "",
    ["ranks:all"] = "allgather allreduce alltoall",
    ["arrays.named:"] = "await done free run synchronize wait",
    ["text:up"] = "upper",
    ["io.stdout:wr"] = "write",
    ["object.s"] = "shrink size",
    ["object:s"] = "shrink",
    ["trap.a.b"] = "",
    ["print().a"] = "",
    ["cuda.zeros(3, { "] = "device dtype memory pitched",
    ["cuda.zeros({ 2, 3 }, { memory = 'pinned', -- a (comment,\n d"] = "device dtype",
    ["cuda.zeros(3, { device = tostr"] = "tostring",
    ["cuda.zeros({ de"] = "debug",
    ["cuda.array { ma"] = "math",
    ["cuda.configure { c"] = "cache checked copy_threads",
    ["cuda.kernel([=[ f(a, { ]] ' ]=], { f"] = "fastmath flags",
    ["cuda.load('a\\',(.cu', { bl"] = "block",
    ["cuda.kernel(text):with { g"] = "grid",
    ["arrays[1]:sum { "] = "axes axis keepdims out skipnan",
    ["arrays[1]:argmax(1, { "] = "axes axis base keepdims out skipnan",
    ["arrays[1]:put(i, v, { "] = "base",
    ["cuda.plot(y, { "] = "file format kind logx logy title xlabel ylabel",
    ["cuda.map(f, a, b, { o"] = "out",
    ["object:copy { dt"] = "",
    ["cuda.zeros(3, 'f"] = "float16 float32 float64",
    ["cuda.zeros(3, 'uch"] = "uchar1 uchar2 uchar3 uchar4",
    ["cuda.ones(3):astype 'b"] = "bfloat16 bool",
    ["cuda.range(1, 9, 'uint1"] = "uint16",
    ["cuda.random.normal(3, 'bf"] = "bfloat16",
    ["x.dtype == 'int6"] = "int64",
    ["cuda.zeros(3, { memory = '"] = "device managed pinned",
    ["cuda.zeros(3, 'z"] = "",
    ["cuda.mapreduce(f, 'm"] = "max min",
    ["cuda.load 'f"] = "a path",
    ["cuda.plot(y, { file = 'f"] = "a path",
    ["io.open('f"] = "a path",
    ['cuda.kernel [[\n#include "f'] = "a path",
  } do
    it(("of %s offers [%s]"):format(line, expected), function()
      local words = require "cudalua.repl.complete"(session, line)
      assert.equal(expected, words and table.concat(words, " ") or "a path")
    end)
  end
end)
