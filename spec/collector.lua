-- Sets the collector's mode and parameters, given as Lua 5.4's collectgarbage takes them.
-- Lua 5.5 ignores those arguments, and takes each parameter by name.
return function(mode, ...)
  collectgarbage(mode, ...)
  if _VERSION == "Lua 5.4" then
    return
  elseif mode == "generational" then
    collectgarbage("param", "minormul", ... % 256) -- Lua 5.4 keeps it in a byte
    return
  end
  local pause, multiplier, size_log2 = ...
  collectgarbage("param", "pause", pause)
  collectgarbage("param", "stepmul", multiplier)
  -- A very large step is a whole cycle in Lua 5.4. Lua 5.5 asks for that with a size of 0.
  collectgarbage("param", "stepsize", size_log2 >= 30 and 0 or 1 << size_log2)
end
