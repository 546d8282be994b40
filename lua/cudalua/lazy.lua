-- Tables of public names whose modules load when a name is first used. `pairs` loads them all.

---@param fields table The names that need no loading. It becomes the result.
---@param parts table<string, string> For each module, its names, with spaces between them.
---@param find? fun(module: any, name: string): any By default, the module's field of that name.
---@return table fields
return function(fields, parts, find)
  local module_of = {}
  for module, names in pairs(parts) do
    for name in names:gmatch "%S+" do
      module_of[name] = module
    end
  end
  return setmetatable(fields, {
    __index = function(_, name)
      if module_of[name] then
        local module = require(module_of[name])
        rawset(fields, name, find and find(module, name) or module[name])
      end
      return rawget(fields, name)
    end,
    __pairs = function()
      for name in pairs(module_of) do
        local _ = fields[name]
      end
      return next, fields, nil
    end,
  })
end
