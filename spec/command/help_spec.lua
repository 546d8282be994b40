local annotations = require "cudalua.help.annotations"
local command = require "spec.command.command"
local cuda = require "cudalua"
local support = require "spec.support"

local function help(...)
  local printed, plain = nil, _G.print
  _G.print = function(text)
    printed = text
  end
  local ok, message = pcall(cuda.help, ...)
  _G.print = plain
  assert(ok, message)
  return printed
end

-- From each public path to its value; a property has the value true.
local function public_names()
  local names = {}
  local function add_table(path, fields)
    for name, value in pairs(fields) do
      names[path .. "." .. name] = value
      if type(value) == "table" then
        add_table(path .. "." .. name, value)
      end
    end
  end
  add_table("cuda", cuda)
  for _, class in pairs(annotations.classes()) do
    local entry = annotations.class_named(class.name)
    for method, value in pairs(entry and class.methods or {}) do
      -- The class of complex numbers says once that the elementwise functions are its methods.
      names[entry.path .. ":" .. method] = class.name ~= "complex" and value or nil
    end
    for property in pairs(entry and class.properties or {}) do
      names[entry.path .. "." .. property] = true
    end
  end
  return names
end

describe("the annotations", function()
  local manual, names = annotations.read(), public_names()

  it("are all read", function()
    local files = support.list(#manual.topics, function(i)
      return manual.topics[i].file .. ".lua\n"
    end)
    table.sort(files)
    assert.equal(support.shell("LC_ALL=C ls lua/cudalua/meta").out, table.concat(files))
  end)

  it("are what docs/reference.md holds; tools/reference.lua says how to renew it", function()
    local file <close> = assert(io.open(support.root .. "/docs/reference.md"))
    assert.is_true(command.run("tools/reference.lua").out == file:read "a")
  end)

  it("show the options that a table has from another", function()
    support.contains(help(cuda.argmax), ".base", ".keepdims", ".out")
  end)

  it("describe every public name, for help and for the reference", function()
    local reference, missing = command.run("tools/reference.lua").out, {}
    for path, value in pairs(names) do
      local entry = manual.entries[path]
      local text = entry and (entry.same_as or entry).text or ""
      local shown = help(type(value) == "function" and value or path)
      local listed =
        reference:find(entry and entry.parameters and path .. "(" or path:match "[%w_]+$", 1, true)
      if text == "" or not shown:find "\n  %S" or not listed then
        missing[#missing + 1] = path
      end
    end
    table.sort(missing)
    assert.equal("", table.concat(missing, " "))
    assert.truthy(names["cuda.random.seed"] and names["Array:sum"] and names["Device.name"])
  end)

  it("describe no function that is not there", function()
    local invented = {}
    for key, entry in pairs(manual.entries) do
      invented[#invented + 1] = key == entry.path and entry.parameters and not names[key] and key
        or nil
    end
    table.sort(invented)
    assert.equal("", table.concat(invented, " "))
  end)

  it("have a class for each kind of object", function()
    local module = cuda.compile "__global__ void k() {}"
    for class, object in pairs {
      Array = cuda.zeros(1),
      Device = cuda.device(),
      Event = cuda.event(),
      Graph = cuda.graph(function() end),
      Kernel = module:kernel "k",
      Module = module,
      Stream = cuda.stream(),
      Struct = cuda.struct { { "x", "int" } },
      Texture = cuda.texture(cuda.zeros(1)),
    } do
      assert.matches("^" .. class .. "\n  %S", help(object))
    end
    assert.matches("Kernel\n", help(cuda.kernel(function() end)))
  end)
end)

describe("help", function()
  it("gives a function's form, purpose, options and result", function()
    assert.equal(
      [[
cuda.stream([options])
  Makes a stream on the current device.

  options      StreamOptions
    .priority  integer. 0, the usual, or a negative number for more urgent work.
  ->           Stream]],
      help(cuda.stream)
    )
  end)

  it("takes a name in any of its forms", function()
    for _, name in ipairs { "stream", "cuda.stream", "cudalua.stream" } do
      assert.equal(help(cuda.stream), help(name))
    end
    for _, name in ipairs { "elapsed", "Event:elapsed", "Event.elapsed", "e:elapsed" } do
      assert.equal(help(cuda.event().elapsed), help(name))
    end
    support.contains(help "done", "Stream:done()", "Event:done()")
  end)

  it("lists all names, a table's names, or those that mention a word", function()
    assert.equal(help(), help(cuda))
    support.contains(help(), "Streams, graphs and timing", " zeros", " random", " Array")
    support.contains(help(cuda.random), "cuda.random.seed(", "cuda.random.normal(")
    support.contains(help "Multiprocessor", "Kernel:occupancy([block] [, shared])")
  end)

  it("is the same in a host that has the library inside, and no Lua file", function()
    local result = support.shell(support.quote(support.build .. "/hosts/contexts"), {
      env = { CUDALUA_BACKEND = "emulator", LUA_PATH = "/nowhere/?.lua" },
      cwd = support.folder(),
      input = "cuda.help() cuda.help(cuda.zeros) cuda.help(cuda.ones(1).sum)",
    })
    support.contains(result.out, help(), help(cuda.zeros), help(cuda.sum))
  end)

  it("says what it can of anything else", function()
    support.contains(help "xyzzy", 'mentions "xyzzy"')
    support.contains(help(cuda.no_such_name), "nil")
    support.contains(help(support.list), "spec/support.lua:")
    support.contains(help(42), "no help for 42")
  end)
end)
