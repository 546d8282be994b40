-- Stage 3, types: a value that is one of several, such as the result of a search, or a tag.
--
-- Its list part holds cases `{ when, value }`. At run time the `when` of exactly one is true. The
-- value of any other is a placeholder, which can be read but means nothing.

local values = require "cudalua.translate.infer.values"

local choices = {}

---The choice among the cases that can occur; with only one, its value.
---@param cases { when: table, value: cudalua.translate.Value }[] none of whose values is a choice
---@return cudalua.translate.Value
function choices.new(cases)
  local choice = { kind = "choice" }
  for _, case in ipairs(cases) do
    if case.when.value == true then
      return case.value
    end
    choice[#choice + 1] = case.when.value ~= false and case or nil
  end
  return choice[2] and choice or choice[1] and choice[1].value or values.NIL
end

---The cases of any value.
function choices.cases(value)
  return value.kind == "choice" and value or { { when = values.TRUE, value = value } }
end

---Whether `test(value)` holds for the value or for one of its cases.
function choices.may(value, test, ...)
  if value.kind ~= "choice" then
    return test(value, ...)
  end
  for _, case in ipairs(value) do
    if test(case.value, ...) then
      return true
    end
  end
  return false
end

function choices.is_nil(value)
  return value.kind == "nil"
end

---The `or` of `condition(case)` over the cases, or else of their `when`.
function choices.any(b, cases, condition)
  local found, covers_all = values.FALSE, cases.kind == "choice"
  for _, case in ipairs(cases) do
    local holds = condition and condition(case) or case.when
    covers_all = covers_all and holds == case.when
    if found.value == false or holds.value == true then
      found = holds
    elseif found.value ~= true and holds.value ~= false then
      found = b:op("or", "boolean", found, holds)
    end
  end
  return covers_all and values.TRUE or found
end

local function kept_cases(choice, keep)
  return values.filter(choice, function(case)
    return keep(case.value)
  end)
end

---The value, on a path where it is known to be one for which `keep` holds.
function choices.narrow(value, keep)
  return value.kind == "choice" and choices.new(kept_cases(value, keep)) or value
end

function choices.without_nil(value)
  return choices.narrow(value, function(case)
    return case.kind ~= "nil"
  end)
end

---The condition under which a value is not nil.
function choices.is_present(b, value)
  return choices.any(b, choices.cases(value), function(case)
    return case.value.kind ~= "nil" and case.when or values.FALSE
  end)
end

---The value, on a path where the condition `when` of another choice's case is known to hold.
function choices.given(value, when)
  for _, case in ipairs(value.kind == "choice" and value or {}) do
    if case.when == when then
      return case.value
    end
  end
  return value
end

local function is_usable(value)
  return value.kind ~= "nil" and value.type ~= "boolean"
end

---Leaves out the cases of a choice that `accepts` does not, with a check at run time. By default
---those are nil and booleans. Any other value is returned unchanged.
---@param b cudalua.translate.Builder
---@param action string completes "attempt to ... nil"
function choices.take(b, value, action, accepts)
  if value.kind ~= "choice" then
    return value
  end
  accepts = accepts or is_usable
  local kept = kept_cases(value, accepts)
  if #kept < #value then
    local others = choices.narrow(value, function(other)
      return not accepts(other)
    end)
    if #kept == 0 then
      values.cannot(action, others)
    end
    b:check(choices.any(b, kept), ("attempt to %s %s"):format(action, values.describe(others)))
  end
  return choices.new(kept)
end

return choices
