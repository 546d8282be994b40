-- What the files of several named arrays share: the table to save, and the options of a load.
local core = require "cudalua.core"
local files = require "cudalua.io.files"

local named = {}

---Checks a table from name to array, and gives its names in order.
---@param job cudalua.io.Job
---@param arrays any
---@return string[]
function named.sorted_names(job, arrays)
  if type(arrays) ~= "table" then
    job:refuse("expected a table such as {x = a}, got %s", core.describe(arrays))
  end
  local names = {}
  for name, a in pairs(arrays) do
    if type(name) ~= "string" then
      job:refuse("each array needs a name, as in {x = a}, but one key is %s", core.describe(name))
    end
    job:about(name):check(utf8.len(name), "a name must be UTF-8")
    files.check_array(job.function_name .. ": " .. files.quoted(name), a)
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

---@param job cudalua.io.Job
---@param ... any The options, and any surplus arguments.
---@return string[]? names
---@return cudalua.Dtype? dtype
function named.load_options(job, ...)
  local options = job:options({ "names", "dtype" }, ...)
  local names = job:option(options, "names", "table")
  for key, name in pairs(names or {}) do
    job:check(math.type(key) and type(name) == "string", "names needs a list of strings")
  end
  return names, options.dtype ~= nil and core.dtype_facts(options.dtype) or nil
end

---The entries that the option `names` asks for, in the file's order.
---@generic T: { name: string }
---@param job cudalua.io.Job
---@param entries T[]
---@param names string[]?
---@return T[]
function named.select(job, entries, names)
  if not names then
    return entries
  end
  local wanted, chosen, some = {}, {}, {}
  for _, name in pairs(names) do
    wanted[name] = true
  end
  for i, entry in ipairs(entries) do
    chosen[#chosen + 1], wanted[entry.name] = wanted[entry.name] and entry or nil, nil
    some[i] = i <= 5 and files.quoted(entry.name) or i == 6 and "..." or nil
  end
  local absent = next(wanted)
  if absent then
    local present = #some > 0 and table.concat(some, ", ") or "none"
    job:refuse("it has no array %s; it has %s", files.quoted(absent), present)
  end
  return chosen
end

return named
