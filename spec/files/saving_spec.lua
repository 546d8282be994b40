local cuda = require "cudalua"
local support = require "spec.support"

local function shell(command, folder)
  return support.shell(command, { cwd = folder }).out
end

describe("a save", function()
  it("that runs out of room leaves the old file whole, and no other", function()
    local folder = support.folder()
    local saves = {
      ["a.npy"] = "cuda.npy.save('a.npy', noise)",
      ["a.png"] = "cuda.image.save('a.png', noise)",
    }
    for name, call in pairs(saves) do
      support.write(folder .. "/" .. name, "old")
      local script = [[cuda = require "cudalua"
        local bytes = {}
        for i = 1, 10000 do bytes[i] = math.random(255) end
        noise = cuda.array(bytes, "uint8"):reshape { 100, 100 }]] .. call
      local result = support.shell(
        "trap '' XFSZ; ulimit -f 4; $LUA -e " .. support.quote(script),
        { cwd = folder, env = support.environment() }
      )
      support.contains(result.err, name, "too large")
      assert.equal("old", support.read(folder .. "/" .. name))
    end
    assert.equal("a.npy\na.png\n", shell("ls -A", folder))
  end)

  it("that cannot read its array leaves the old file whole", function()
    local folder, a = support.folder(), cuda.ones(2)
    local path = support.write(folder .. "/a.npy", "old")
    support.fails(function()
      cuda.graph(function()
        cuda.npy.save(path, a)
      end)
    end, "reading a value")
    assert.same({ "old", "a.npy\n" }, { support.read(path), shell("ls -A", folder) })
  end)

  it("follows links, and keeps the file's permissions", function()
    local folder = support.folder()
    shell("mkdir in; touch in/real; chmod 640 in/real; ln -s real in/link; ln -s in/new to", folder)
    for _, name in ipairs { "in/link", "to" } do
      cuda.npy.save(folder .. "/" .. name, cuda.array { 7 })
    end
    assert.equal("640\nreal\nin/new\n", shell("stat -c %a in/real; readlink in/link to", folder))
    assert.equal(7, cuda.npy.load(folder .. "/in/real")[1])
    assert.equal(7, cuda.npy.load(folder .. "/in/new")[1])
  end)

  it("writes straight into a pipe", function()
    local printed = support.output [[cuda.npy.save("/dev/stdout", cuda.frombytes("abc", "uint8"))]]
    assert.matches("^\x93NUMPY.*\nabc$", printed)
  end)

  it("says why a path cannot be written", function()
    local folder, a = support.folder(), cuda.ones(1)
    shell("ln -s loop loop", folder)
    local causes = {
      [folder .. "/absent/a.npy"] = "No such file",
      [folder] = "directory",
      [folder .. "/loop"] = "symbolic links",
      [("x"):rep(5000)] = "too long",
      ["a\0b"] = "expected a path",
      [a] = "the path comes first",
    }
    for path, cause in pairs(causes) do
      support.fails(function()
        cuda.npy.save(path, a)
      end, "cuda.npy.save", cause)
    end
    support.fails(function()
      cuda.npy.save(folder .. "/a.npy", { 1 })
    end, "expected an array", "cuda.array")
  end)
end)
