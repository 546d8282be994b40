-- Random programs that mix array expressions with all that could disturb a deferred result.
-- Each statement is run as it is written, which tells the shape and dtype of its result and whether
-- it fails. No program has a race, or reads memory that is not initialised.
local dtypes = require "cudalua.dtypes"
local make_palette = require "spec.fusion.palette"
local prelude = require "spec.fusion.prelude"
local support = require "spec.support"

local FAMILY, STATEMENTS = 4, 22 -- programs that share a palette; choices in each

-- Between them they reach every plan of src/runtime/ops/reduce.c.
-- stylua: ignore
local SHAPES = {
  { 17, 17 }, { 5, 2048 }, { 100 }, { 1100, 3 }, { 6, 5, 16 }, { 70000 }, { 64, 64 }, { 3000, 8 },
  { 3, 3 }, { 2, 20000 }, { 9, 100 }, { 4, 1028 }, { 16, 16 }, { 2051 }, { 3, 4099 }, { 40, 1 },
  { 4, 4, 4 }, { 2500, 5 }, { 33, 64 }, { 1 }, { 150, 260 }, { 2, 3, 4, 5 }, { 1, 17 }, { 20001 },
  { 300, 16 }, { 7, 3, 100 }, { 2, 6000 }, { 3 }, { 100, 100 },
}

-- The program being written. `live` lists its usable variables, the one used last at the end. Each
-- is { name, dtype, shape, root, stored }, where `root` is the variable that owns its memory.
local random, palette, base_shape, is_concurrent, draft
local program, body, inside, live, dead, addresses, graphs, names

local ABANDON = {} -- raised to give up the rest of a choice

local function chance(probability)
  return random() < probability
end

local function pick(list)
  return list[random(#list)]
end

local function need(value)
  return value or error(ABANDON)
end

local function filter(list, keeps)
  local kept = {}
  for _, item in ipairs(list) do
    kept[#kept + 1] = keeps(item) and item or nil
  end
  return kept
end

local function braces(list)
  return "{" .. table.concat(list, ", ") .. "}"
end

local function new_name(prefix)
  names = names + 1
  return prefix .. names
end

local function run_draft(text)
  return pcall(assert(load(text, "=draft", "t", draft)))
end

local function shape_of(text)
  local ok, array = run_draft("return " .. text)
  return need(ok) and array.shape
end

-- A statement that fails stays in the program, for its error.
local function emit(text, list)
  local ok = run_draft(text)
  table.insert(list or body, ok and text or ("try(function() %s end)"):format(text))
  need(ok)
end

local function register(name, root)
  local variable = { name = name, dtype = draft[name].dtype, shape = draft[name].shape }
  variable.root, variable.stored, variable.body = root or variable, root ~= nil, body
  variable.scope = inside.scope
  live[#live + 1] = variable
  return variable
end

local function define(text, root)
  local name = new_name "v"
  emit(name .. " = " .. text)
  return register(name, root)
end

local function use(variable)
  live = filter(live, function(other)
    return other ~= variable
  end)
  live[#live + 1] = variable
  return variable
end

-- Mostly one that was used lately, because pending work reads those.
local function recent(keeps)
  local list = keeps and filter(live, keeps) or live
  return list[#list - math.floor(random() ^ 2 * #list)]
end

local function is_main(variable)
  return variable.dtype == palette.dtype
end

local function has_elements(variable)
  return support.size(variable.shape) > 0
end

local function retire(is_gone)
  live = filter(live, function(variable)
    dead[#dead + 1] = is_gone(variable) and variable.name or nil
    return not is_gone(variable)
  end)
end

---- Operands

local function data(shape, dtype)
  local kind = pick { "positive", "positive", "positive", "mixed", "mixed", "special" }
  local memory = is_concurrent and chance(0.25) and pick { ', "pinned"', ', "managed"' } or ""
  return ("data(%s, %q, %q, %d%s)"):format(braces(shape), dtype, kind, random(999), memory)
end

-- A graph cannot upload, so a new input is made before any block that is open.
local function input(shape, dtype)
  local name = new_name "a"
  emit(name .. " = " .. data(shape, dtype), program)
  local variable = register(name)
  variable.stored, variable.body, variable.scope = true, program, nil
  return variable
end

-- An operand that is still pending makes a new expression, and so a compile: most are not.
local function variable_of(shape, dtype)
  local may_be_pending = chance(0.25)
  local found = recent(function(variable)
    return variable.dtype == dtype
      and braces(variable.shape) == braces(shape)
      and (variable.stored or may_be_pending)
  end)
  return found and chance(0.85) and use(found) or input(shape, dtype)
end

local function each_axis(shape, fn)
  return support.list(#shape, function(axis)
    return fn(shape[axis], axis)
  end)
end

local function slice(ranges)
  return ":slice(" .. table.concat(ranges, ", ") .. ")"
end

local function padded(shape)
  return each_axis(shape, function(extent)
    return extent + 2
  end)
end

local function shifted(shape)
  return slice(each_axis(shape, function(extent)
    local first = random(3)
    return braces { first, first + extent - 1 }
  end))
end

-- Each gives the shape of a parent, and the view of it that has `shape`.
local VIEWS = {
  function(shape)
    return padded(shape), shifted(shape)
  end,
  function(shape, axis)
    local parent = { table.unpack(shape) }
    parent[axis] = 2 * shape[axis]
    return parent,
      (":slice(%s%s)"):format(("{}, "):rep(axis - 1), pick { "{1, -1, 2}", "{-1, 1, -2}" })
  end,
  function(shape, axis)
    return shape, (":slice(%s{-1, 1, -1})"):format(("{}, "):rep(axis - 1))
  end,
  function(shape)
    return each_axis(shape, function(_, axis)
      return shape[#shape + 1 - axis]
    end),
      ":transpose()"
  end,
  function(shape)
    return { support.size(shape) }, ":reshape(" .. braces(shape) .. ")"
  end,
  function(shape)
    return { 2, table.unpack(shape) }, "[" .. random(2) .. "]"
  end,
}

-- Gives the text of an array of this shape, and its root.
local function operand(shape, dtype)
  local view = ""
  if #shape > 0 and support.size(shape) > 0 and chance(0.3) then
    shape, view = pick(VIEWS)(shape, random(#shape))
  end
  local variable = variable_of(shape, dtype or palette.dtype)
  return variable.name .. view, variable.root
end

-- Sometimes a smaller shape that broadcasts to this one.
local function narrowed(shape)
  if chance(0.7) then
    return shape
  end
  local smaller = each_axis(shape, function(extent)
    return chance(0.4) and 1 or extent
  end)
  return { table.unpack(smaller, random(#shape + 1)) }
end

local function some_shape()
  local variable = chance(0.25) and recent()
  return variable and variable.shape or chance(0.06) and pick { {}, { 0 }, { 3, 0 } } or base_shape
end

local function some_range(extent)
  if extent == 0 or chance(0.3) then
    return "{}"
  end
  local first = random(extent)
  local last = random(first, extent)
  return pick {
    braces { first, last },
    braces { first, last, random(2, 3) },
    braces { last, first, -1 },
    "{-1, 1, -1}",
    first,
  }
end

-- The text of any view of a variable.
local function part(variable)
  local shape = variable.shape
  return variable.name
    .. pick {
      ":transpose()",
      ":reshape({" .. support.size(shape) .. "})",
      #shape > 0 and slice { some_range(shape[1]), table.unpack(each_axis(shape, some_range), 2) }
        or "",
      #shape > 1 and slice { "{}", some_range(shape[2]) } or "",
    }
end

-- What to write to: a variable or a part of it. Gives its text, its shape and the variable.
local function target(keeps)
  local variable = need(recent(keeps))
  local text = chance(0.5) and variable.name or part(variable)
  local ok, is_array = run_draft(("return %s.shape ~= nil"):format(text))
  text = ok and is_array and text or variable.name
  return text, shape_of(text), variable
end

local function value_of(dtype)
  return dtype == "bool" and pick { "true", "false" } or tostring(random(0, 9))
end

---- Expressions

-- The text of one of the palette's formulas. Some intermediates get a variable, and can be read
-- later. `first`, if given, is the text of its first operand.
local function formula(shape, first, which)
  local texts, has_shape = {}, false
  local function spell(node, is_root)
    if node.numbers then
      return pick(node.numbers)
    elseif not node.text then
      local is_first = not has_shape and is_main(node)
      has_shape = has_shape or is_first
      return is_first and (first or operand(shape)) or (operand(narrowed(shape), node.dtype))
    elseif not texts[node] then
      local i = 0
      local text = node.text:gsub("@", function()
        i = i + 1
        return spell(node[i])
      end)
      texts[node] = not is_root and chance(0.4) and define(text).name or text
    end
    return texts[node]
  end
  return spell(palette.formulas[which or random(#palette.formulas)], true)
end

-- Gives the text of a call, such as ":sum(2, KEEP)". Without an axis, it reduces the whole array.
local function reduction(which, axis, keeps_axes)
  local name, arguments = palette.reductions[which], { axis }
  if name:find "^arg" and chance(0.5) then
    table.insert(arguments, keeps_axes and "{base = 0, keepdims = true}" or "{base = 0}")
  elseif keeps_axes then
    table.insert(arguments, "KEEP")
  end
  return (":%s(%s)"):format(name, table.concat(arguments, ", "))
end

local function some_axis(shape)
  return need(#shape > 0) and (chance(0.4) and pick { #shape, -1 } or random(#shape))
end

-- Gives what to reduce, and the number of the reduction that goes with it.
local function reducible(shape)
  local which = random(2)
  return formula(shape, nil, which), which
end

local function scalar()
  return palette.dtype:find "float" and pick { "0.9", "1.01", "(-0.3)" } or pick { "3", "5" }
end

local choices = {}

-- Options: `waits` if a graph cannot record it, and `outermost` if no block may hold it.
local function choice(name, weight, write, options)
  choices[name] = { name = name, write = write, options = options or {} }
  for _ = 1, weight do
    choices[#choices + 1] = choices[name]
  end
end

choice("formula", 14, function()
  define(formula(some_shape()))
end)

choice("view", 2, function()
  local text, _, variable = target()
  local twin = dtypes[variable.dtype].kind == "signed" and chance(0.2)
  need(text ~= variable.name)
  define(twin and ('%s:reinterpret("u%s")'):format(text, variable.dtype) or text, variable.root)
end)

choice("stencil", 2, function()
  local u = variable_of(padded(base_shape), palette.dtype).name
  local terms = support.list(4, function()
    return u .. shifted(base_shape)
  end)
  local text = ("%s * (%s + %s + %s)"):format(scalar(), table.unpack(terms))
  if chance(0.5) then
    define(text)
  else
    emit(("for _ = 1, %d do %s:assign(%s) end"):format(random(3), terms[4], text))
  end
end)

choice("reduction", 4, function()
  local shape = some_shape()
  local text, which = reducible(shape)
  local result = define(text .. reduction(which, some_axis(shape), chance(0.5)))
  if #result.shape > 0 and chance(0.25) then
    define(result.name .. reduction(which, some_axis(result.shape), chance(0.5)))
  end
end)

choice("whole reduction", 2, function()
  local text, which = reducible(some_shape())
  if inside.graph or chance(0.3) then
    define(text .. reduction(which, nil, true))
  else
    emit("show(" .. text .. reduction(which) .. ")")
  end
end)

-- Without keepdims, the result for the last axis of a square lines up with the other axis.
choice("reduction and broadcast", 3, function()
  local shape = base_shape
  local text, which = reducible(shape)
  local x, axis = define(text).name, some_axis(shape)
  local lines_up = axis == 1 or #shape == 2 and shape[1] == shape[2]
  local keeps_axes = not lines_up or chance(0.3)
  local reduced = x
    .. reduction(which, (not keeps_axes or chance(0.85)) and axis or nil, keeps_axes)
  local centred = define(x .. " - " .. (chance(0.5) and define(reduced).name or reduced))
  if is_main(centred) and chance(0.4) then
    define(("%s * %s%s"):format(centred.name, centred.name, reduction(1, axis, true)))
  end
end)

choice("siblings", 2, function()
  local shared, list = define(formula(base_shape, nil, 1)).name, {}
  local call = chance(0.6) and reduction(1, some_axis(base_shape)) or ""
  for i = 1, random(2, 3) do
    list[i] = define(("(%s * %s)%s"):format(shared, operand(narrowed(base_shape)), call)).name
  end
  if chance(0.5) then
    emit("cuda.eval(" .. table.concat(list, ", ") .. ")")
  end
end)

choice("dot", 1, function()
  local shape = { pick { support.size(base_shape), base_shape[1] } }
  emit(("show(%s:dot(%s))"):format(formula(shape, nil, 1), (operand(shape))))
end, { waits = true })

-- A loop that carries `v`, and keeps one of its values in `w`.
local function loop(shape, count, step)
  local v, w = new_name "v", new_name "v"
  local text = "%s = %s for i = 1, %d do %s = %s if i == %d then %s = %s end end"
  emit(text:format(v, operand(shape), count, v, step:gsub("@", v), random(count - 1), w, v))
  register(w)
  register(v)
end

choice("loop", 1, function()
  loop(base_shape, random(2, 4), ("@ * %s + %s"):format(scalar(), (operand(base_shape))))
end)

choice("long chain", 0, function()
  local factor = palette.dtype:find "float" and "0.999" or "3"
  loop({ 17 }, random(260, 400), ("@ * %s + %s"):format(factor, (operand { 17 })))
end)

choice("wide sum", 0, function()
  local list, count = new_name "list", random(33, 70)
  local text = '%s = {} for i = 1, %d do %s[i] = data({5, 4}, %q, "mixed", i) end'
  emit(text:format(list, count, list, palette.dtype))
  loop({ 5, 4 }, count, "@ + " .. list .. "[i]")
  emit(("%s[%d]:%s"):format(list, random(count), pick { "assign(1)", "free()" }))
end)

---- Writes

-- An operand for a write to `text`, which is often the same memory.
local function source_for(text, shape)
  local mirrored = #shape > 0 and support.size(shape) > 0 and text .. ":slice({-1, 1, -1})" or text
  return chance(0.5) and pick { text, text, mirrored } or operand(shape)
end

choice("out", 4, function()
  local text, shape = target(is_main)
  local first = source_for(text, shape)
  first = chance(0.3) and formula(shape, first, 1) or first
  local second = chance(0.4) and scalar() or operand(narrowed(shape))
  emit(("cuda.%s(%s, %s, {out = %s})"):format(pick { "add", "mul" }, first, second, text))
end)

choice("reduction into out", 1, function()
  local text, shape = target(is_main)
  need(support.size(shape) < 5000)
  local source, which = reducible { 3, table.unpack(shape) }
  emit(("cuda.%s(%s, 1, {out = %s})"):format(palette.reductions[which], source, text))
end)

choice("assign an expression", 4, function()
  local text, shape = target(is_main)
  emit(("%s:assign(%s)"):format(text, formula(shape, source_for(text, shape))))
end)

choice("assign an array", 2, function()
  local text, shape, variable = target()
  emit(("%s:assign(%s)"):format(text, (operand(narrowed(shape), variable.dtype))))
end)

choice("assign a number", 2, function()
  local text, _, variable = target()
  emit(("%s:assign(%s)"):format(text, value_of(variable.dtype)))
end)

choice("assign from the host", 2, function()
  local text, shape, variable = target(has_elements)
  emit(
    ("%s:assign(%s:%s())"):format(text, data(shape, variable.dtype), pick { "totable", "tobytes" })
  )
end, { waits = true })

local function element(variable)
  need(#variable.shape > 0)
  return variable.name
    .. table.concat(each_axis(variable.shape, function(extent)
      return "[" .. random(extent) .. "]"
    end))
end

choice("store", 2, function()
  local variable = need(recent(has_elements))
  local text = element(variable)
  emit((chance(0.7) and text or text:match "^.-%]") .. " = " .. value_of(variable.dtype))
end, { waits = true })

choice("put", 2, function()
  local text, shape = target(is_main)
  local step = need(support.size(shape) > 0) and random(support.size(shape))
  local count = support.size(shape) // step
  local values = chance(0.5) and value_of(palette.dtype) or operand { count }
  emit(("%s:put(cuda.range(%d, %d, %d), %s)"):format(text, step, count * step, step, values))
end)

choice("library", 2, function()
  local text, shape = target(is_main)
  need(#shape > 0 and support.size(shape) > 0)
  if palette.library == "matmul" then
    local left = need(#shape <= 2) and operand { shape[1], 3 }
    emit(("cuda.matmul(%s, %s, {out = %s})"):format(left, operand { 3, shape[2] }, text))
  else
    local axis = palette.library == "cumsum" and some_axis(shape) .. ", " or ""
    emit(("cuda.%s(%s, %s{out = %s})"):format(palette.library, source_for(text, shape), axis, text))
  end
end)

-- A kernel's threads would race if it read the memory that it writes.
local function separate_source(shape, variable)
  local text, root = operand(shape, variable.dtype)
  return root == variable.root and text .. ":copy()"
    or is_main(variable) and chance(0.3) and formula(shape, text)
    or text
end

choice("C++ kernel", 4, function()
  local text, shape, variable = target(has_elements)
  local size = dtypes[variable.dtype].size
  local stream = is_concurrent and chance(0.3) and ":with({stream = s2})" or ""
  local bytes = support.size(shape) * size
  if chance(0.5) then
    emit(("swap_ends%s(%s, %d, %d)"):format(stream, text, bytes, size))
  else
    emit(("copy%s(%s, %s, %d)"):format(stream, text, separate_source(shape, variable), bytes))
  end
end)

choice("Lua kernel", 3, function()
  local variable = need(recent(function(candidate)
    return is_main(candidate) and has_elements(candidate) and #candidate.shape > 0
  end))
  local kept = random(#variable.shape)
  local line = slice(each_axis(variable.shape, function(extent, axis)
    return axis == kept and "{}" or random(extent)
  end))
  local source = separate_source({ variable.shape[kept] }, variable)
  local kernel = pick { "lua_copy", "copy_to_upvalue", "copy_from_upvalue" }
  emit(("%s(%s%s, %s)"):format(kernel, variable.name, #variable.shape > 1 and line or "", source))
end)

-- The table keeps the array from the collector, and `is_held` keeps it from `free`.
choice("address", 2, function()
  need(not inside.scope and not inside.graph)
  local text, shape, variable = target(has_elements)
  local name = need(support.size(shape) > 0) and new_name "p"
  local taking = text == variable.name
      and variable.root == variable
      and chance(0.5)
      and "remember(@.address, @[1])"
    or "@.address[1] = @[1].address"
  taking = ('@ = {%s, address = cuda.zeros(1, "uint64")} %s'):format(text, taking)
  emit((taking:gsub("@", name)))
  variable.root.is_held = true
  addresses[#addresses + 1] = { name = name, variable = variable }
end)

-- Nothing orders a raw write with other streams, or with the host's access to its own memory.
choice("raw write", 3, function()
  need(not (is_concurrent and inside.graph))
  if #addresses == 0 or chance(0.3) then
    choices.address.write()
  end
  local address = pick(addresses)
  local variable = address.variable
  if is_main(variable) and draft[variable.name] and chance(0.5) then
    define(formula(variable.shape, variable.name))
  end
  local byte = variable.dtype == "bool" and random(0, 1) or random(60, 66)
  local text = ("poke(%s.address, %d, %d)"):format(address.name, dtypes[variable.dtype].size, byte)
  emit(is_concurrent and "cuda.synchronize() " .. text .. " cuda.synchronize()" or text)
end)

---- Lifetimes

local function is_unheld(variable)
  return not variable.root.is_held
end

local function retire_freed(freed)
  retire(function(variable)
    return variable == freed or variable.root == freed
  end)
end

choice("free", 4, function()
  local variable = need(recent(is_unheld))
  emit(variable.name .. ":free()")
  retire_freed(variable)
end)

choice("close", 2, function()
  local variable, name = need(recent(is_unheld)), new_name "v"
  local text = formula(need(is_main(variable)) and variable.shape, variable.name)
  emit(("do local _ <close> = %s; %s = %s end"):format(variable.name, name, text))
  register(name)
  retire_freed(variable)
end)

choice("collect", 4, function()
  for _ = 1, random(0, 2) do
    local dropped = need(recent())
    emit(dropped.name .. " = nil")
    live = filter(live, function(variable)
      return variable ~= dropped
    end)
  end
  emit(pick { "collectgarbage()", "collectgarbage() collectgarbage()", 'collectgarbage("step")' })
end)

---- Observations

local function show(variable)
  emit("show(" .. variable.name .. ")")
  variable.stored = true
end

choice("show", 4, function()
  show(pick(need(#live > 0) and live))
end, { waits = true })

choice("read", 2, function()
  local variable = need(recent(has_elements))
  local whole = support.size(variable.shape) <= 100 and ":totable()" or ":copy()"
  emit("show(" .. pick { element(variable), part(variable), variable.name .. whole } .. ")")
end, { waits = true })

choice("eval", 2, function()
  local first, second = need(recent()), recent()
  emit(("cuda.eval(%s, %s)"):format(first.name, second.name))
  first.stored, second.stored = true, true
end)

choice("mistake", 2, function()
  local x = need(recent(is_main)).name
  local freed = #dead > 0 and pick(dead) or "nil"
  local mistake = pick {
    "show(" .. freed .. ")",
    ("show((%s + %s) * %s)"):format(x, x, freed),
    ("show((%s + %s):reshape({-1, 1}) * cuda.zeros({7919, 2}))"):format(x, x),
    ("show((%s + %s):sum(9))"):format(x, x),
    ("show((%s + %s) & 0.5)"):format(x, x),
    ("%s:assign(cuda.zeros({7919, 2}, %q))"):format(x, palette.dtype),
    ("cuda.graph(function() %s:assign(%s + %s) show(%s) end)"):format(x, x, x, x),
  }
  body[#body + 1] = ("try(function() %s end)"):format(mistake)
end, { waits = true })

---- Streams, graphs and scopes

local function write_choice(chosen)
  local options = chosen.options
  if options.waits and inside.graph or options.outermost and body ~= program then
    return false
  end
  local ok, problem = pcall(chosen.write)
  assert(ok or problem == ABANDON, problem)
  return ok
end

local function write_choices(count)
  while count > 0 do
    count = count - (write_choice(pick(choices)) and 1 or 0)
  end
end

-- A block is a list of statements with a `head` and a `tail`.
local function block(kind, head)
  local outer, new = body, { head = head, tail = "end)" }
  body, inside[kind] = new, new
  write_choice(choices.formula)
  write_choices(random(3))
  body, inside[kind] = outer, nil
  body[#body + 1] = new
  return new
end

choice("stream", 5, function()
  need(is_concurrent and not inside.stream)
  block("stream", pick { "s1", "s2" } .. ":run(function()")
end)

choice("wait", 3, function()
  emit(pick {
    "cuda.synchronize()",
    "cuda.memory()",
    "event:record()",
    "event:record(s1):synchronize()",
    "s1:wait(event:record())",
    "s2:wait(s1)",
    "s1:synchronize()",
    "event:done()",
  })
end, { waits = true })

choice("time", 1, function()
  block("time", "cuda.time(function()")
end, { outermost = true })

local function overwrite(keeps)
  local variable = recent(keeps)
  return variable and ("%s:assign(%s) "):format(variable.name, value_of(variable.dtype)) or ""
end

-- The first replay is part of the tail, so that no shorter program reads what the graph makes
-- before it has values.
choice("graph", 3, function()
  local name = new_name "g"
  local recorded = block("graph", name .. " = cuda.graph(function()")
  local change = chance(0.4)
    and overwrite(function(variable)
      return variable.root.body ~= recorded
    end)
  recorded.tail = ("end) %s%s()"):format(change or "", name)
  graphs[#graphs + 1] = name
  for _ = 1, random(0, 2) do
    write_choice(choices[pick { "assign an array", "out", "formula", "show" }])
    write_choice(choices.replay)
  end
  write_choice(choices["assign a number"])
end, { outermost = true })

choice("replay", 3, function()
  need(#graphs > 0 and not (inside.graph or inside.scope))
  local name = pick(graphs)
  body[#body + 1] = is_concurrent and chance(0.3) and ("s1:run(function() %s() end)"):format(name)
    or name .. "()"
end)

choice("scope", 2, function()
  local scope = block("scope", "cuda.scope(function()")
  local function survivor()
    return recent(function(variable)
      return variable.scope == scope and variable.root == variable
    end) or { name = "nil" }
  end
  local kept, returned = survivor(), survivor()
  local keep = kept.root and ("cuda.keep(%s) "):format(kept.name) or ""
  scope.tail = ("%sreturn {%s} end)"):format(keep, returned.name)
  retire(function(variable)
    return variable.scope == scope and variable ~= kept and variable ~= returned
  end)
end, { outermost = true })

local generator = {}

-- A program is a list of statements, each a line or a block.
function generator.program(seed)
  random, palette = support.random(seed), make_palette((seed - 1) // FAMILY + 1)
  base_shape, is_concurrent = SHAPES[(seed - 1) % #SHAPES + 1], seed % 2 == 0
  program, inside, live, dead, addresses, graphs, names = {}, {}, {}, {}, {}, {}, 0
  body, draft = program, prelude(function() end)
  write_choice(choices[({ [3] = "long chain", [6] = "wide sum" })[seed % 13] or "formula"])
  write_choices(STATEMENTS)
  while #live > 0 do
    show(table.remove(live, random(#live)))
  end
  return program
end

local function add_lines(lines, statements, indent)
  for _, statement in ipairs(statements) do
    if type(statement) == "string" then
      lines[#lines + 1] = indent .. statement
    else
      lines[#lines + 1] = indent .. statement.head
      add_lines(lines, statement, indent .. "  ")
      lines[#lines + 1] = indent .. statement.tail
    end
  end
  return lines
end

-- Lua source, whose argument is the function that observes. Without one, it prints.
function generator.source(statements)
  local lines = add_lines({ 'local _ENV = require "spec.fusion.prelude"(...)' }, statements, "")
  return table.concat(lines, "\n") .. "\n"
end

return generator
