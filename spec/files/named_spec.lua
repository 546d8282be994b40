-- What cuda.npz and cuda.safetensors have in common.
local cuda = require "cudalua"
local support = require "spec.support"

local usable = {
  npz = require("cudalua.core").load_libzip(),
  safetensors = pcall(require, "dkjson"),
}

for _, format in ipairs { "npz", "safetensors" } do
  local path = support.folder() .. "/arrays." .. format
  local load, save = cuda[format].load, cuda[format].save
  local describe_if_usable = usable[format] and describe or pending

  local function refuses(fn, arguments, ...)
    support.fails(function()
      fn(table.unpack(arguments))
    end, "named_spec.lua:", "cuda." .. format, ...)
  end

  describe_if_usable("cuda." .. format .. ", where its library is installed,", function()
    it("keeps names, views, deferred results, and arrays with no axes or elements", function()
      local m = cuda.array({ { 1, 2 }, { 3, 4 } }, { pitched = true })
      local odd = 'a/b "é"\\.npy'
      save(path, {
        [odd] = m:transpose(),
        [""] = m + 1,
        one = cuda.full({}, 7, "int8"),
        none = cuda.empty { 2, 0 },
        vectors = cuda.array({ { 5, 6 } }, { dtype = "short2", memory = "pinned" }),
      })
      local back = load(path)
      assert.same({ { 1, 3 }, { 2, 4 } }, back[odd]:totable())
      assert.same({ { 2, 3 }, { 4, 5 } }, back[""]:totable())
      assert.same({ {}, 7, { 2, 0 } }, { back.one.shape, back.one:totable(), back.none.shape })
      assert.same({ "int16", { { 5, 6 } } }, { back.vectors.dtype, back.vectors:totable() })
      save(path, {})
      assert.same({}, (load(path)))
    end)

    it("loads only the names asked for, in the dtype asked for", function()
      local a = cuda.array { 1.5 }
      save(path, { a = a, b = a + 1, c = a + 2, d = cuda.array({ 4 }, "float64") })
      local back = load(path, { names = { "d", "a", "c" }, dtype = "double" })
      assert.same({ 1.5, nil, 3.5, 4 }, { back.a[1], back.b, back.c[1], back.d[1] })
      assert.same({ "float64", "float64" }, { back.a.dtype, back.c.dtype })
      refuses(load, { path, { names = { "e" } } }, 'no array "e"', '"a"')
      refuses(load, { path, { dtype = "float3" } }, "cannot be loaded as float3")
    end)

    it("moves large and small arrays through a few MiB of the Lua heap", function()
      local threads = cuda.configure().copy_threads
      finally(function()
        collectgarbage "restart"
        cuda.configure { copy_threads = threads }
      end)
      local all = cuda.frombytes(table.concat(support.list(251, string.char)):rep(140000), "uint8")
      local arrays, reached = {}, 0
      for i, size in ipairs { 5, 0, (2 << 20) - 5, 0, 3, 33000001, 1000 } do
        arrays["part" .. i], reached = all:slice { reached + 1, reached + size }, reached + size
      end
      for _, count in ipairs { 1, 3 } do
        cuda.configure { copy_threads = count }
        collectgarbage "stop"
        local before = collectgarbage "count"
        save(path, arrays)
        local back = cuda.stream():run(load, path)
        assert.is_true(collectgarbage "count" - before < 11 * 1024)
        for name, a in pairs(arrays) do
          assert.is_true(a:tobytes() == back[name]:tobytes(), name)
        end
      end
    end)

    it("refuses every truncation of a file", function()
      save(path, { a = cuda.array { 1, 2 }, b = cuda.array { 3 } })
      local whole = support.read(path)
      for length = 0, #whole - 1 do
        refuses(
          load,
          { support.write(path, whole:sub(1, length)) },
          length > 0 and "truncated" or "empty"
        )
      end
    end)

    it("refuses wrong arguments, and leaves the old file", function()
      local a, freed = cuda.ones(1), cuda.ones(1)
      freed:free()
      support.write(path, "old")
      refuses(save, { path, a }, "{x = a}")
      refuses(save, { a, path }, "the path comes first")
      refuses(save, { path, { a } }, "needs a name")
      refuses(save, { path, { x = { 1 } } }, '"x"', "cuda.array")
      refuses(save, { path, { ["\xe9"] = a } }, "UTF-8")
      refuses(save, { path, { x = a }, { level = 1 } }, 'unknown option "level"')
      refuses(save, { path, { x = a }, {}, 1 }, "nothing after the options")
      refuses(load, { path, { name = "x" } }, '"names"')
      refuses(load, { path, { names = "x" } }, "names needs a table")
      refuses(load, { path, { names = { x = true } } }, "list of strings")
      refuses(load, { path .. ".absent" }, "No such file")
      refuses(load, { support.folder() }, "directory")
      refuses(cuda.graph, { save, path, { x = a } }, "reading a value")
      support.fails(function()
        save(path, { x = freed })
      end, "freed")
      assert.equal("old", support.read(path))
    end)

    it("leaves the old file whole when a save runs out of room", function()
      local folder = support.folder()
      support.write(folder .. "/a", "old")
      local script = [[cuda = require "cudalua" cuda.%s.save("a", { x = cuda.zeros(10000) })]]
      local result = support.shell(
        "trap '' XFSZ; ulimit -f 4; $LUA -e " .. support.quote(script:format(format)),
        { cwd = folder, env = support.environment() }
      )
      support.contains(result.err, "too large")
      assert.equal("a\nold", support.shell("ls -A; cat a", { cwd = folder }).out)
    end)
  end)
end

describe("a missing library", function()
  it("is an error that gives the command to install it", function()
    local without_json = [[local save = cuda.safetensors.save package.path = ""
      save("/dev/null", { x = cuda.empty(1) })]]
    support.contains(support.run(without_json).err, "script.lua:2:", "apt-get install lua-dkjson")
    local folder = support.folder()
    support.write(folder .. "/libzip.so.4", "")
    support.write(folder .. "/libzip.so.5", "")
    local env = { LD_LIBRARY_PATH = folder .. ":" .. (os.getenv "LD_LIBRARY_PATH" or "") }
    local result = support.run("cuda.npz.load 'a.npz'", { env = env })
    support.contains(result.err, "script.lua:1:", "apt-get install libzip4")
  end)
end)
