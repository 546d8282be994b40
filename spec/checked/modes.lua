-- Checked mode has two makers of errors: the guards, and the emulator's own checks. Without a GPU
-- the specs try both, by making the emulator run guarded code as a GPU would.
local busted = require "busted"
local hooks = require "spec.hooks"
local support = require "spec.support"

local modes = {}

local function describe(title, guarded, body)
  busted.describe(title, function()
    busted.setup(function()
      hooks.emulate_guards(guarded)
    end)
    busted.teardown(function()
      hooks.emulate_guards(false)
    end)
    body(guarded)
  end)
end

-- Describes `body` under the guards.
function modes.guards(title, body)
  describe(title .. " (guards)", true, body)
end

-- Describes `body(guarded)` once for each way of checking that this backend has.
function modes.each(title, body)
  modes.guards(title, body)
  if not support.on_gpu() then
    describe(title .. " (emulator)", false, body)
  end
end

-- A function that loads a fixture, once, and gives its kernels by name, checked.
function modes.fixture(name)
  local module
  return function(kernel, settings)
    module = module or require("cudalua").load("spec/checked/fixtures/" .. name, { checked = true })
    return kernel and module:kernel(kernel):with(settings or {}) or module
  end
end

return modes
