-- What the fuzzers of files share. Their arguments are SECONDS [SEED].
local cuda = require "cudalua"

local fuzz = {}

local seconds, seed = tonumber(arg[1]) or 10, tonumber(arg[2]) or 1
math.randomseed(seed)
local random = math.random

function fuzz.pick(list)
  return list[random(#list)]
end

-- Makes a function that changes a text in one place, perhaps to one of these words.
function fuzz.mutator(vocabulary)
  local words = {}
  for word in vocabulary:gmatch "%S+" do
    words[#words + 1] = word
  end
  return function(text)
    local at, kind = random(#text + 1), random(5)
    local before, after = text:sub(1, at - 1), text:sub(at)
    if kind == 1 then
      return before .. string.char(random(0, 255)) .. after:sub(2)
    elseif kind == 2 then
      return before .. after:sub(random(8))
    elseif kind == 3 then
      return before .. after:sub(1, random(24)):rep(random(40)) .. after
    end
    local token = fuzz.pick { "%d+", "%b''", '%b""', "%b()", "%b[]", "" }
    return before .. after:gsub(token, { [after:match(token) or ""] = fuzz.pick(words) }, 1)
  end
end

function fuzz.assert_same(a, b)
  local same_kind = a.dtype == b.dtype and tostring(a.shape) == tostring(b.shape)
  assert(same_kind and a:tobytes() == b:tobytes(), "the arrays differ")
end

-- Loads files until the time is up. Each must be refused by name, or else pass `check`.
function fuzz.run(function_name, make_file, load, check)
  local path, files, loaded, start = os.tmpname(), 0, 0, os.time()
  local function try(content)
    assert(assert(io.open(path, "wb")):write(content)):close()
    local ok, result, more = pcall(load, path)
    assert(ok or result:find(function_name .. ": " .. path, 1, true), result)
    loaded = loaded + (ok and 1 or 0)
    if ok and check then
      check(path, result, more)
    end
  end
  while os.time() - start < seconds do
    local content = make_file()
    local ok, problem = pcall(cuda.scope, try, content)
    files = files + 1
    if not ok then
      error(("%s\non file %d of seed %d: %q"):format(problem, files, seed, content))
    end
  end
  os.remove(path)
  print(("%d files, of which %d loaded; seed %d"):format(files, loaded, seed))
end

return fuzz
