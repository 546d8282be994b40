-- What specs share: fresh processes, scratch folders, error texts and seeded numbers.
local assert = require "luassert"

local support = {}

-- The command of the Lua that runs the specs: lua5.4 or lua5.5. Shell commands have it as $LUA.
support.lua = "lua" .. _VERSION:match "5%.%d"

function support.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function support.write(path, content)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(content))
  return path
end

-- Runs a shell command. `options.env` sets variables (false unsets one), `options.cwd` is the
-- working folder, `options.input` the standard input and `options.timeout` a limit in seconds.
-- Gives { ok, code, out, err }.
function support.shell(command, options)
  options = options or {}
  local errors, input = os.tmpname(), support.write(os.tmpname(), options.input or "")
  local setup = { options.cwd and "cd " .. support.quote(options.cwd) or ":" }
  setup[2] = "export LUA=" .. support.lua
  for name, value in pairs(options.env or {}) do
    setup[#setup + 1] = value and ("export %s=%s"):format(name, support.quote(value))
      or "unset " .. name
  end
  local line = ("%s && timeout -k 5 %d sh -c %s <%s 2>%s"):format(
    table.concat(setup, " && "),
    options.timeout or 300,
    support.quote(command),
    input,
    errors
  )
  local pipe = assert(io.popen(line))
  local out = pipe:read "a"
  local ok, how, code = pipe:close()
  local result = { ok = ok == true, code = how == "signal" and 128 + code or code, out = out }
  result.err = support.read(errors)
  os.remove(errors)
  os.remove(input)
  return result
end

local function first_line(command)
  local pipe <close> = assert(io.popen(command))
  return pipe:read "l"
end

-- The checkout, as an absolute path. Specs run from it.
support.root = first_line "pwd"

-- The folder of the build under test.
support.build = os.getenv "CUDALUA_TEST_BUILD" or support.root .. "/build"

local scratch = setmetatable({}, {
  __gc = function(folders)
    for _, folder in ipairs(folders) do
      os.execute("chmod -R u+rwx " .. support.quote(folder) .. "; rm -rf " .. support.quote(folder))
    end
  end,
})

-- A new empty folder, removed when the spec's process ends.
function support.folder()
  scratch[#scratch + 1] = first_line "mktemp -d"
  return scratch[#scratch]
end

-- A new CUDA_HOME, in which the mock of a library has these versions, as in "11 12".
function support.mock_home(name, versions)
  local home, mock = support.folder(), ("%s/mocks/lib%s.so"):format(support.build, name)
  local link = "mkdir lib64 && for v in %s; do ln -s %s lib64/lib%s.so.$v; done"
  assert(support.shell(link:format(versions, support.quote(mock), name), { cwd = home }).ok)
  return home
end

function support.on_gpu()
  return require("cudalua").backend() == "gpu"
end

-- Whether the toolkit has all these headers. A spec asks this, and never takes a compile error to
-- mean that a header is missing.
function support.has_headers(...)
  local folder = require("cudalua").info().nvrtc.headers
  for _, name in ipairs { ... } do
    local file <close> = folder
      and (io.open(folder .. "/" .. name) or io.open(folder .. "/cccl/" .. name))
    if not file then
      return false
    end
  end
  return true
end

-- That tool loads the driver into every process, and runs one kernel at a time.
function support.under_compute_sanitizer()
  return (os.getenv "CUDALUA_TEST_WRAPPER" or ""):find("compute-sanitizer", 1, true) ~= nil
end

-- The variables with which a new process finds this build and uses this process's backend.
function support.environment(overrides)
  local env = {
    LUA_PATH = ("@/lua/?.lua;@/lua/?/init.lua;@/?.lua;;"):gsub("@", { ["@"] = support.root }),
    LUA_CPATH = ("@/testing/?.so;@/?.so;;"):gsub("@", { ["@"] = support.build }),
    CUDALUA_BACKEND = require("cudalua").backend(),
  }
  for name, value in pairs(overrides or {}) do
    env[name] = value
  end
  return env
end

-- Runs Lua source in a new process, as a file named script.lua in which `cuda` is the module
-- (unless `options.bare`). The other options, and the result, are those of `shell`.
function support.run(source, options)
  options = options or {}
  local prelude = options.bare and "" or 'local cuda = require "cudalua"; '
  local folder = first_line "mktemp -d"
  local path = support.write(folder .. "/script.lua", prelude .. source)
  local result = support.shell("exec $LUA " .. support.quote(path), {
    env = support.environment(options.env),
    cwd = options.cwd,
    input = options.input,
    timeout = options.timeout,
  })
  os.remove(path)
  os.remove(folder)
  return result
end

-- As `run`, for a script that must succeed. Gives its output.
function support.output(source, options)
  local result = support.run(source, options)
  assert(result.ok, ("the script ended with %d:\n%s%s"):format(result.code, result.out, result.err))
  return result.out
end

-- Asserts that `text` holds each of the plain strings that follow.
function support.contains(text, ...)
  for _, part in ipairs { ... } do
    assert(text:find(part, 1, true), ("expected %q in:\n%s"):format(part, text))
  end
  return text
end

-- Asserts that `fn` raises a string that holds each of the plain strings. Gives the message.
function support.fails(fn, ...)
  local ok, message = pcall(fn)
  assert(not ok, "expected an error")
  assert.is_string(message)
  return support.contains(message, ...)
end

-- Calls `fn`, and gives the list of the warnings that cudalua gave meanwhile.
function support.warnings(fn)
  local cuda, texts = require "cudalua", {}
  local before = cuda.configure().warn
  cuda.configure {
    warn = function(text)
      texts[#texts + 1] = text
    end,
  }
  local ok, message = pcall(fn)
  cuda.configure { warn = before }
  assert(ok, message)
  return texts
end

-- Asserts that numbers, or nested tables of them, agree within an absolute and relative tolerance.
function support.near(expected, actual, tolerance, place)
  place = place or "value"
  if type(expected) == "table" then
    assert(type(actual) == "table" and #actual == #expected, place .. " has another length")
    for key, value in pairs(expected) do
      support.near(value, actual[key], tolerance, ("%s[%s]"):format(place, key))
    end
  elseif expected ~= actual and (expected == expected or actual == actual) then
    local allowed = (tolerance or 1e-6) * math.max(1, math.abs(expected))
    assert(
      allowed < math.huge and math.abs(expected - actual) <= allowed,
      ("%s is %s, not %s"):format(place, actual, expected)
    )
  end
end

-- A generator like math.random that shares no state: r() in [0, 1), r(n) in 1..n, r(m, n) in m..n.
function support.random(seed)
  local state = seed
  return function(low, high)
    state = state * 6364136223846793005 + 1442695040888963407
    local bits = (state ~ state >> 29) >> 11
    if not low then
      return bits / 2 ^ 53
    end
    if not high then
      low, high = 1, low
    end
    return low + bits % (high - low + 1)
  end
end

-- The number of elements in a shape.
function support.size(shape)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  return size
end

-- The list { fn(1), ..., fn(n) }.
function support.list(n, fn)
  local list = {}
  for i = 1, n do
    list[i] = fn(i)
  end
  return list
end

return support
