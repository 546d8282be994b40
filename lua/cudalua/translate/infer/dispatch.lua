-- Stage 3, types: doing something for each case of a choice, with selections or with branches.

local Exit = require "cudalua.translate.infer.exit"
local arithmetic = require "cudalua.translate.infer.arithmetic"
local choices = require "cudalua.translate.infer.choices"
local mixed = require "cudalua.translate.infer.mixed"
local structure = require "cudalua.translate.infer.structure"
local values = require "cudalua.translate.infer.values"

local dispatch = {}

---`yes` where the condition holds, and otherwise `no`, for any two values.
function dispatch.select(b, condition, yes, no)
  if yes == no or values.is_constant(condition) then
    return condition.value and yes or no
  elseif not structure.alike(yes, no) then
    local otherwise = arithmetic.negate(b, condition)
    return dispatch.pick(b, { { when = condition, value = yes }, { when = otherwise, value = no } })
  elseif yes.kind == "scalar" then
    return mixed.select(b, condition, yes, no)
  end
  return structure.combine(yes, no, function(first, second)
    return dispatch.select(b, condition, first, second)
  end)
end

local function add_to_group(groups, case)
  for _, group in ipairs(groups) do
    if structure.alike(group[1].value, case.value) then
      return table.insert(group, case)
    end
  end
  groups[#groups + 1] = { case }
end

---The value of the case whose `when` holds. Cases that are alike become one.
---@param cases { when: table, value: cudalua.translate.Value }[]
function dispatch.pick(b, cases)
  local groups = {}
  for _, case in ipairs(cases) do
    for _, inner in ipairs(case.when.value ~= false and choices.cases(case.value) or {}) do
      add_to_group(
        groups,
        { when = arithmetic.both(b, case.when, inner.when), value = inner.value }
      )
    end
  end
  return choices.new(values.map(groups, function(group)
    local value = group[#group].value
    for i = #group - 1, 1, -1 do
      value = dispatch.select(b, group[i].when, group[i].value, value)
    end
    return { when = groups[2] and choices.any(b, group) or values.TRUE, value = value }
  end))
end

---The value put through `change(value, when)`, which is run for every case, whichever one holds. So
---it must have no effect. If it gives nil for a case, so does this.
---@generic T
---@param change fun(value: cudalua.translate.Value, when: table): T
---@return T
function dispatch.map(b, value, change)
  if value.kind ~= "choice" then
    return change(value, values.TRUE)
  end
  local cases = {}
  for i, case in ipairs(value) do
    cases[i] = { when = case.when, value = change(case.value, case.when) }
    if not cases[i].value then
      return cases[i].value
    end
  end
  return dispatch.pick(b, cases)
end

---Ends the path with a refusal as an error at run time.
function dispatch.fail(b, problem)
  b:check(values.FALSE, problem.refusal)
  b.block = nil
end

---Runs `run(value, when)` in a branch of its own for each case, and merges the lists of results
---that it gives. A case of the wrong type fails only if it occurs.
---@return cudalua.translate.Value[]
function dispatch.branch(b, value, run)
  if value.kind ~= "choice" then
    return run(value, values.TRUE) or {}
  end
  local exit, failures = Exit.new(b.top), 0
  for i, case in ipairs(value) do
    b:branch(i < #value and case.when or values.TRUE, function()
      local ok, outcome = pcall(run, case.value, case.when)
      if ok then
        return exit:arrive(b, outcome or {})
      end
      failures = failures + (type(outcome) == "table" and outcome.is_type_error and 1 or 0)
      if outcome ~= values.STOPPED then
        local can_wait = type(outcome) == "table" and outcome.is_type_error and failures < #value
        dispatch.fail(b, can_wait and outcome or error(outcome, 0))
      end
    end)
  end
  exit:enter(b)
  return exit:take(b)
end

---As dispatch.branch, for each pair of cases of two values.
function dispatch.branch_both(b, first, second, run)
  return dispatch.branch(b, first, function(left, when)
    return dispatch.branch(b, choices.given(second, when), function(right)
      return run(left, right)
    end)
  end)
end

return dispatch
