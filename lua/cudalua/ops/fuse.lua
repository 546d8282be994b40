-- Writes a fused kernel from the pieces in src/kernels/fused.cuh. The code of each step is that of
-- its own program, and its value is rounded to its dtype, so the bits are those of unfused work.
local dtypes = require "cudalua.dtypes"
local operands = require "cudalua.ops.operands"
local templates = require "cudalua.ops.templates"

---@class cudalua.ops.Step A Step of src/runtime/fusion/form.h, and what is derived from it.
---@field kind integer
---@field level integer
---@field stage integer
---@field array integer
---@field layout integer
---@field base integer
---@field batch integer
---@field inputs integer[]
---@field loads? string A dtype.
---@field program? { kernel: cudalua.ops.Kernel, out: cudalua.Scalar, macros: table }
---@field name string Of its variable.
---@field type cudalua.Scalar
---@field space string The namespace of its program.
---@field operands (cudalua.ops.Step|string)[] A string is a scalar.

---@class cudalua.ops.Form: { [integer]: cudalua.ops.Step, [string]: any } A Form of the same file.

local LOAD, REDUCE, LOOP_REDUCE = 0, 2, 3 -- kinds of step
local ROW, INNER, LOOP = 0, 1, 2 -- levels
local NONE = -1

local LOADS_IN_FLIGHT = 8 -- per thread, in a pass of no more than MOST_UNROLLED_COST
local MOST_UNROLLED_COST = 64

local lines ---@type string[]

local function add(format, ...)
  lines[#lines + 1] = format:format(...)
end

local function add_program(program, space)
  add("%snamespace %s {\n%s", templates.headers(program.kernel.code), space, program.kernel.code)
  if program.kernel.reduction then
    local macros = program.macros
    add "namespace ops { using namespace ::ops; }"
    add("%s", templates.include("reducers", { VALUE = macros.VALUE, WORST = macros.WORST }))
    add("namespace ops { typedef %s State; }\n#undef VALUE\n#undef WORST", macros.REDUCER)
  end
  add "}"
end

-- Links the steps, and writes their programs and the struct of the kernel's operands.
---@param form cudalua.ops.Form
local function add_definitions(form)
  local spaces, scalars = {}, {}
  for i, step in ipairs(form) do
    local program = step.program
    step.name, step.type, step.operands =
      "v" .. i, program and program.out or dtypes[step.loads], {}
    if program and not spaces[program] then
      spaces[program] = "step" .. i
      add_program(program, spaces[program])
    end
    step.space = spaces[program]
    for k, operand in ipairs(program and program.kernel.operands or {}) do
      local input = step.inputs[k]
      step.operands[k] = operand.scalar and "in.s" .. input or form[input + 1]
      if operand.scalar then
        scalars[input + 1] = operands.passed(operand).stored
      end
    end
    if step.base ~= NONE then
      scalars[step.base + 1] = "i64"
    end
  end
  add("namespace ops {\nstruct Operands {\nchar *arrays[%d];", form.array_count)
  for i, type in ipairs(scalars) do
    add("alignas(8) %s s%d;", type, i - 1)
  end
  add "};"
end

-- The steps of a level that the targets need and that are not `known`, in order.
local function needed(form, targets, level, known)
  local wanted, list = {}, {}
  local function want(step)
    for _, operand in ipairs(step.operands) do
      wanted[operand] = true
    end
  end
  for _, step in ipairs(targets) do
    wanted[step] = step.level == level
    want(step)
  end
  for i = #form, 1, -1 do
    local step = form[i]
    if wanted[step] and not known[step] and step.level >= level then
      want(step)
      list[#list + 1] = step.level == level and step or nil
    end
  end
  for i = 1, #list // 2 do
    list[i], list[#list + 1 - i] = list[#list + 1 - i], list[i]
  end
  return list
end

local subscripts = { [ROW] = "[k % ROW_WIDTH]", [INNER] = "[u][k]", [LOOP] = "[i]" }

local function application(step)
  local arguments = { "{}, 0" }
  for i, operand in ipairs(step.operands) do
    arguments[i + 1] = operand.name and operand.name .. subscripts[operand.level] or operand
  end
  return ("%s::apply(%s)"):format(step.space, table.concat(arguments, ", "))
end

local function add_map(step)
  local target = step.name .. subscripts[step.level]
  add("%s = round_to<%s>(%s);", target, step.type.stored, application(step))
end

local function base_of(step)
  return step.base == NONE and "0" or "in.s" .. step.base
end

local function add_loop(form, step, place)
  local body = needed(form, { step }, LOOP, {})
  add("{\n%s::ops::State state = {};\nstate.start();", step.space)
  add "#pragma unroll 4\nfor (int j = 0; j < LOOP_EXTENT; j += LOOP_WIDTH) {"
  for _, own in ipairs(body) do
    add("%s %s[LOOP_WIDTH];", own.type.c, own.name)
    if own.kind == LOAD then
      local call = "load_loop<%s, %d>(%s, in.arrays[%d], %s.at[k], axes, j);"
      add(call, own.type.loaded, own.layout, own.name, own.array, place)
    end
  end
  add "EACH(i, LOOP_WIDTH) {"
  for _, own in ipairs(body) do
    if own.kind ~= LOAD then
      add_map(own)
    end
  end
  add("state.absorb({}, %s, j + i);", application(step))
  add("if ((j + i + 1) %% %d == 0 || j + i + 1 == LOOP_EXTENT) state.settle();\n}\n}", step.batch)
  local finish = "%s%s = round_to<%s>(state.finish(LOOP_EXTENT, %s));\n}"
  add(finish, step.name, subscripts[step.level], step.type.stored, base_of(step))
end

local function add_loads(steps, subscript, place)
  for _, step in ipairs(steps) do
    if step.kind == LOAD then
      local call = "load<%s, %d>(%s%s, in.arrays[%d], %s);"
      add(call, step.type.loaded, step.layout, step.name, subscript, step.array, place)
    end
  end
end

-- Each step is done for all of a thread's elements before the next, so that they share its
-- constants, and overlap where the step has branches. Elements that do not exist are zeros.
local function add_arithmetic(form, steps, width, place)
  for _, step in ipairs(steps) do
    if step.kind == LOOP_REDUCE then
      add(
        "EACH(k, %s) if (!%s.has(k)) %s%s = 0; else",
        width,
        place,
        step.name,
        subscripts[step.level]
      )
      add_loop(form, step, place)
    elseif step.kind ~= LOAD and step.kind ~= REDUCE then
      add("EACH(k, %s)", width)
      add_map(step)
    end
  end
end

local function is_stored(form, step)
  return step.kind ~= LOAD and step.array ~= NONE and (step.kind ~= REDUCE or form.split == 0)
end

local function add_stores(form, steps, subscript, place)
  for _, step in ipairs(steps) do
    if is_stored(form, step) then
      local call = "store<%s, %d>(in.arrays[%d], %s%s, %s);"
      add(call, step.type.stored, step.layout, step.array, step.name, subscript, place)
    end
  end
end

local function select(form, keeps)
  local list = {}
  for _, step in ipairs(form) do
    list[#list + 1] = keeps(step) and step or nil
  end
  return list
end

-- What each thread computes once for its rows.
local function add_rows(form, steps)
  for _, step in ipairs(steps) do
    if step.kind ~= REDUCE then
      add("%s %s[ROW_WIDTH];", step.type.c, step.name)
    end
  end
  add "if (thread.row.count) {"
  add_loads(steps, "", "thread.row")
  add_arithmetic(form, steps, "ROW_WIDTH", "thread.row")
  add "}\nif (thread.stores_row()) {"
  add_stores(form, steps, "", "thread.row")
  add "}"
end

-- How many steps a thread loads before it uses one: a power of two.
local function unrolling(form, steps)
  local loads, cost = 0, 0
  for _, step in ipairs(steps) do
    loads = loads + (step.kind == LOAD and 1 or 0)
    cost = cost + (step.program and step.program.kernel.cost or 0)
  end
  local count = (form.loop_extent > 0 or cost > MOST_UNROLLED_COST) and 1 or LOADS_IN_FLIGHT
  while count > 1 and count * loads > LOADS_IN_FLIGHT do
    count = count // 2
  end
  return count
end

local function add_settling(reductions)
  for _, step in ipairs(reductions) do
    add("EACH(r, ROW_WIDTH) %s_states[r].settle();", step.name)
  end
end

-- One pass over a thread's part of its rows. Values that are held in registers become `known`.
local function add_pass(form, stage, known)
  local reductions = select(form, function(step)
    return step.kind == REDUCE and step.stage == stage + 1
  end)
  local stores = select(form, function(step)
    return step.level == INNER and step.stage == stage and is_stored(form, step)
  end)
  if #reductions + #stores == 0 then
    return
  end
  local targets = table.move(stores, 1, #stores, #reductions + 1, { table.unpack(reductions) })
  local steps, is_held = needed(form, targets, INNER, known), form.held > 0
  local count = is_held and form.held or unrolling(form, steps)
  for _, step in ipairs(reductions) do
    add("%s::ops::State %s_states[ROW_WIDTH] = {};", step.space, step.name)
    add("EACH(r, ROW_WIDTH) %s_states[r].start();", step.name)
  end
  if not is_held then
    add "#pragma unroll 1"
    add("for (u32 n = 0; step_index(thread, plan, n) < plan.rows.length; n += %d) {", count)
  end
  for _, step in ipairs(steps) do
    add("%s %s[%d][WIDTH];", step.type.c, step.name, count)
    known[step] = is_held
  end
  local each_step = ("EACH(u, %d) {\n"):format(count)
    .. "const Place<WIDTH> step = find_step(thread, plan, axes, n, u);\nif (step.count) {"
  add(is_held and "{\nconst u32 n = 0;\n%s" or "%s", each_step)
  add_loads(steps, "[u]", "step")
  add("}\n}\n%s", each_step)
  add_arithmetic(form, steps, "WIDTH", "step")
  add "EACH(k, WIDTH) if (step.has(k)) {"
  for _, step in ipairs(reductions) do
    local call = "%s_states[k %% ROW_WIDTH].absorb({}, %s, step.index + k %% STEP_WIDTH);"
    add(call, step.name, application(step))
  end
  add "}"
  add_stores(form, form.staged == 0 and stores or {}, "[u]", "step")
  add "}\nif ((n + u + 1) %% REDUCE_BATCH == 0) {"
  add_settling(reductions)
  add "}\n}\n}"
  for _, step in ipairs(form.staged > 0 and stores or {}) do
    add("store_rows<%s>(in.arrays[%d], %s, plan);", step.type.stored, step.array, step.name)
  end
  add_settling(reductions)
  for id, step in ipairs(reductions) do
    local partials = form.split > 0 and ("in.arrays[%d]"):format(step.array) or "nullptr"
    add("%s %s[ROW_WIDTH];", step.type.c, step.name)
    add("finish<%d, %d, %s, %s::Extra>(", stage, id, step.type.stored, step.space)
    local arguments = "%s, %s_states, thread, plan, %s, %s, %d);"
    add(arguments, step.name, step.name, base_of(step), partials, step.layout)
  end
end

local MACROS = "inner_axes outer_axes loop_extent loop_width lanes split vector_axis width gap "
  .. "ragged scattered staged"

---The source of the kernel. src/bindings/ops/fused_source.c calls this.
---@param form cudalua.ops.Form
---@return string
return function(form)
  local macros = {
    SLOTS = #form.strides,
    STRIDES = table.concat(form.strides, ", "),
    LOOP_STRIDES = table.concat(form.loop_strides, ", "),
  }
  for name in MACROS:gmatch "%S+" do
    macros[name:upper()] = form[name]
  end
  lines = { templates.include("fused", macros) }
  add_definitions(form)
  -- Long rows are planned for as many blocks at once as unfused, which needs few enough registers.
  local is_long = form.lanes > 0 and form.held + form.loop_extent == 0 and form.array_count <= 8
  add('extern "C" __global__ void __launch_bounds__(THREADS%s)', is_long and ", 4" or "")
  add "fused(const Operands in, const FusedPlan plan, const Axes axes) {"
  add "const Thread thread = find_thread(plan, axes);"
  local last_stage, known = 0, {}
  for _, step in ipairs(form) do
    last_stage = math.max(last_stage, step.stage)
  end
  for stage = 0, last_stage do
    local rows = select(form, function(step)
      return step.level == ROW and step.stage == stage
    end)
    add_rows(form, rows)
    add_pass(form, stage, known)
  end
  add "}\n}\n"
  return table.concat(lines, "\n")
end
