-- What the compiler's specs share.
local support = require "spec.support"

-- These specs are about compiling, which a kernel from an earlier run would skip.
require("cudalua").configure { cache = false }

local helper = {}

-- A new folder that holds these files, by name. A name may have folders in it.
function helper.files(files)
  local folder = support.folder()
  for name, content in pairs(files) do
    os.execute("mkdir -p " .. support.quote(folder .. "/" .. (name:match "^(.*)/" or "")))
    support.write(folder .. "/" .. name, content)
  end
  return folder
end

-- What a kernel with one pointer parameter leaves in `count` zeros; the one value if it is omitted.
function helper.result(kernel, count)
  local values = support.list(count or 1, function()
    return 0
  end)
  kernel(values)
  return count and values or values[1]
end

-- Runs spec/hosts/toolchain.c.
function helper.toolchain(arguments, env)
  local program = support.quote(support.build .. "/hosts/toolchain")
  return support.shell(program .. " " .. arguments, { env = env })
end

return helper
