-- The `busted` command for Lua 5.5, for which Debian packages neither busted nor what it requires.
-- tools/setup links the modules of Lua 5.4 that are written in Lua. This file bridges the rest.

local function holds(test, path)
  return os.execute(("test %s '%s'"):format(test, path:gsub("'", "'\\''")))
end

-- Three of the modules are written in C. These have just what a run of one spec file calls.
package.loaded.system = { gettime = os.time, monotime = os.time }
package.loaded.term = { isatty = function() end }
package.loaded.lfs = {
  attributes = function(path, field)
    local mode = holds("-d", path) and "directory" or holds("-e", path) and "file" or nil
    return field == "mode" and mode or mode and { mode = mode }
  end,
  chdir = function(path)
    assert(path == ".", "busted cannot change its folder on Lua 5.5")
    return true
  end,
}

-- Penlight 1.13 assigns to a loop's variable, which Lua 5.5 forbids. A local copy makes that legal.
package.preload["pl.tablex"] = function(name)
  local path = assert(package.searchpath(name, package.path))
  local file <close> = assert(io.open(path))
  local source = file:read("a"):gsub("k = cycle_aware_copy", "local %0")
  return assert(load(source, "@" .. path))()
end

require "busted.runner" { standalone = false }
