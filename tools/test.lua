-- Runs spec files, each in a process of its own: lua5.4 tools/test.lua [file or folder ...]
-- It needs only a finished build, and busted and lua5.4 on PATH. Started with lua5.5, it runs the
-- specs on that Lua. From the environment:
--   CUDALUA_TEST_BUILD     the build folder (build, or build/lua5.5)
--   CUDALUA_TEST_JOBS      processes at a time (one per core)
--   CUDALUA_TEST_TIMEOUT   seconds for one file (900)
--   CUDALUA_TEST_WRAPPER   a command to run each file under, such as valgrind

local function quote(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

local function output_lines(command)
  local pipe <close> = assert(io.popen(command))
  local lines = {}
  for line in pipe:lines() do
    lines[#lines + 1] = line
  end
  return lines
end

local function read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a" or ""
end

local root = output_lines("cd " .. quote(arg[0]:match "^(.*)/" or ".") .. "/.. && pwd")[1]
local is_55 = _VERSION == "Lua 5.5"
local default_build = is_55 and "build/lua5.5" or "build"
local build = (os.getenv "CUDALUA_TEST_BUILD" or default_build):gsub("^[^/]", function(first)
  return root .. "/" .. first
end)
local jobs = os.getenv "CUDALUA_TEST_JOBS" or output_lines("nproc")[1]
local timeout = os.getenv "CUDALUA_TEST_TIMEOUT" or "900"
local work = output_lines("mktemp -d")[1]

local function in_root(command)
  return ("cd %s && %s"):format(quote(root), command)
end

local function find_specs()
  local places = {}
  for i, place in ipairs(#arg > 0 and arg or { "spec" }) do
    places[i] = quote(place)
    assert(os.execute(in_root("test -e " .. places[i])), "there is no " .. place)
  end
  return output_lines(
    in_root(("find %s -name '*_spec.lua' | sort"):format(table.concat(places, " ")))
  )
end

-- Debian's busted is a Lua script that asks for whichever Lua is the default.
local function busted_command()
  if is_55 then
    return "lua5.5 tools/busted55.lua --loaders=lua"
  end
  local path = assert(output_lines("command -v busted")[1], "busted is not on PATH")
  return (read(path):match "^#![^\n]*lua" and "lua5.4 " or "") .. quote(path)
end

local function export(name, value)
  return ("export %s=%s\n"):format(name, quote(value))
end

local function export_path(name, ours)
  local versioned = name .. (is_55 and "_5_5" or "_5_4")
  local theirs = os.getenv(versioned) or os.getenv(name) or ";"
  return export(name, ours .. ";" .. theirs) .. ("unset %s\n"):format(versioned)
end

-- Kernels that an older build cached could hide a change in how they are compiled.
local function prepare_cache()
  local cache = quote(build .. "/kernel-cache")
  local core = quote(build .. "/testing/cudalua/core.so")
  assert(os.execute("test -f " .. core), "nothing is built: run make all test-programs first")
  os.execute(("if [ %s -nt %s ]; then rm -rf %s; fi"):format(core, cache, cache))
  return build .. "/kernel-cache"
end

-- Gives a pipe with a line for each file as it ends: its number, exit status and milliseconds.
local function start(specs)
  local environment = export_path("LUA_PATH", root .. "/lua/?.lua;" .. root .. "/lua/?/init.lua")
    .. export_path("LUA_CPATH", build .. "/testing/?.so;" .. build .. "/?.so")
    .. export("CUDALUA_CACHE", prepare_cache())
    .. export("CUDALUA_TEST_BUILD", build)
  local busted = (os.getenv "CUDALUA_TEST_WRAPPER" or "") .. " " .. busted_command()
  for i, spec in ipairs(specs) do
    local base = quote(work .. "/" .. i)
    local script <close> = assert(io.open(work .. "/" .. i, "w"))
    script:write(
      environment,
      "start=$(date +%s%3N)\n",
      ("timeout -k 5 %s %s -o tools/test_report.lua "):format(timeout, busted),
      ("-Xoutput %s.report %s >%s.log 2>&1 </dev/null\n"):format(base, quote(spec), base),
      ("echo %d $? $(($(date +%%s%%3N) - start))\n"):format(i)
    )
  end
  local command = "seq %d | xargs -P %s -I {} sh %s/{}"
  return assert(io.popen(in_root(command:format(#specs, jobs, quote(work)))))
end

local function describe_exit(status)
  if status == 124 then
    return ("timed out after %s seconds"):format(timeout)
  end
  return status > 128 and "killed by signal " .. status - 128 or "exited with status " .. status
end

local function read_result(number, status)
  local result = { passed = 0, pending = 0, failures = {} }
  local report, at = read(work .. "/" .. number .. ".report"), 1
  local running, finished
  while at <= #report do
    local event, name, message
    event, name, message, at = string.unpack("zs4s4", report, at)
    running = event == "started" and name or nil
    finished = finished or event == "finished"
    if event == "failed" then
      table.insert(result.failures, name .. "\n" .. message)
    elseif result[event] then
      result[event] = result[event] + 1
    end
  end
  local explained = status == 0 or status == 1 and #result.failures > 0
  if not (finished and explained) then
    local place = running or (finished and "after its last spec" or "outside any spec")
    table.insert(result.failures, place .. "\n" .. describe_exit(status))
  elseif result.passed + result.pending + #result.failures == 0 then
    table.insert(result.failures, "holds no spec")
  end
  return result
end

local function describe_failures(spec, result, log)
  local text = {}
  for i, failure in ipairs(result.failures) do
    text[i] = ("\nFAILED %s: %s\n"):format(spec, failure)
  end
  if log ~= "" then
    text[#text + 1] = ("\nOutput of %s:\n%s\n"):format(spec, log:sub(-8000))
  end
  return table.concat(text)
end

local function run(specs)
  local passed, pending, failed, details, unreported = 0, 0, 0, {}, #specs
  local pipe <close> = start(specs)
  for number, status, milliseconds in pipe:lines("n", "n", "n") do
    local spec, result = specs[number], read_result(number, status)
    passed, pending = passed + result.passed, pending + result.pending
    failed, unreported = failed + #result.failures, unreported - 1
    local line = ("%6.1f s  %s (%d ok"):format(milliseconds / 1000, spec, result.passed)
    if result.pending > 0 then
      line = ("%s, %d pending"):format(line, result.pending)
    end
    if #result.failures > 0 then
      line = ("%s, %d FAILED"):format(line, #result.failures)
      table.insert(details, describe_failures(spec, result, read(work .. "/" .. number .. ".log")))
    end
    print(line .. ")")
  end
  print(table.concat(details))
  if unreported > 0 then
    print(("%d files did not run"):format(unreported))
  end
  print(("%d pending"):format(pending))
  print(("%d passed, %d failed"):format(passed, failed + unreported))
  return failed + unreported == 0 and passed + pending > 0
end

local ok, passed = pcall(function()
  return run(find_specs())
end)
os.execute("rm -rf " .. quote(work))
if not ok then
  io.stderr:write("test.lua: ", passed, "\n")
end
os.exit(ok and passed)
