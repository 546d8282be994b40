-- Asserts that each call, a function and its arguments, raises the text that is its key.
local support = require "spec.support"

return function(calls)
  for text, call in pairs(calls) do
    local ok, message = pcall(function()
      call[1](table.unpack(call, 2))
    end)
    assert(not ok, "expected the error: " .. text)
    support.contains(message, "refusals.lua:", text)
  end
end
