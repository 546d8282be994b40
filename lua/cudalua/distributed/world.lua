-- A communicator's methods. Each checks its arguments, and then adds its exchanges to a batch: at
-- once, or when its group ends.
local Batch = require "cudalua.distributed.batch"
local call = require "cudalua.ops.arguments"
local core = require "cudalua.core"
local cuda = require "cudalua"
local option = require "cudalua.ops.option"
local reducing = require "cudalua.distributed.reducing"

local ops = core.ops

local OPERATIONS = { "sum", "prod", "min", "max", "mean" }
local REDUCING_KEYS = { "op", "out" }
local NUMBER = "i8i8dd" -- its kind, its value as an integer, and its real and imaginary parts
local INTEGER, FLOAT, COMPLEX = 1, 2, 3

---@class cudalua.distributed.World
---@field rank integer
---@field size integer
---@field device integer
---@field handle? { free: function } none for one rank
---@field calls? cudalua.distributed.Call[] of the group that is open
---@field is_freed? boolean

---@class cudalua.distributed.Call
---@field kind string
---@field peer? integer of a send or a receive
---@field array cudalua.Array
---@field only_writes? boolean
---@field out? cudalua.Array which it writes
---@field describe fun(): string
---@field add fun(batch: cudalua.distributed.Batch, array: cudalua.Array)

---@type table<cudalua.Communicator, cudalua.distributed.World>
local worlds = setmetatable({}, { __mode = "k" })
local methods = {}

---@return cudalua.distributed.World
local function check_self(name, self)
  local world = worlds[self]
    or call.fail(name, "needs a communicator, got %s; write w:%s(...)", core.describe(self), name)
  if world.is_freed then
    call.fail(name, "the communicator has been freed")
  end
  return world
end

local function check_rank(name, what, world, rank)
  return ops.integer(name, what, rank, 0, world.size - 1)
end

---@param a cudalua.Array
---@return string
local function array_text(a)
  return ("%s %s"):format(tostring(a.dtype), call.shape_text(a.shape))
end

---What a rank sends to itself is copied to what it receives from itself, in their order.
---@param calls cudalua.distributed.Call[]
local function copy_own(batch, name, calls)
  local own = { send = {}, receive = {} }
  for _, each in ipairs(calls) do
    if each.peer == batch.world.rank then
      table.insert(own[each.kind], each.array)
    end
  end
  for i = 1, math.max(#own.send, #own.receive) do
    local from, to = own.send[i], own.receive[i]
    if not (from and to) then
      call.fail(name, "a rank can send to itself only in a w:group that also receives from itself")
    elseif from.dtype ~= to.dtype or not call.same_shape(from.shape, to.shape) then
      call.fail(name, "it sends itself %s, but receives %s", array_text(from), array_text(to))
    end
    local copy = batch:temporary(call.copied(from))
    batch:after(function()
      ops.copy(to, copy)
    end)
  end
end

---The calls of a group run at once, so one that reads what another writes is given a copy.
---@param batch cudalua.distributed.Batch
---@param calls cudalua.distributed.Call[]
local function copy_overwritten(batch, calls)
  local uses, copied = {}, {}
  local function add(each, array, writes)
    local first, last = core.nccl.span(array)
    uses[#uses + 1] = { call = each, writes = writes, first = first, last = last }
  end
  for _, each in ipairs(calls) do
    if not each.only_writes then
      add(each, each.array, false)
    end
    if each.out then
      add(each, each.out, true)
    end
  end
  table.sort(uses, function(a, b)
    return a.first < b.first
  end)
  for i, use in ipairs(uses) do
    for j = i + 1, #uses do
      local other = uses[j]
      if other.first >= use.last then
        break
      end
      local reader = use.writes and other.call or use.call
      if use.writes ~= other.writes and use.call ~= other.call and not copied[reader] then
        reader.array, copied[reader] = batch:temporary(call.copied(reader.array)), true
      end
    end
  end
end

---@param world cudalua.distributed.World
---@param calls cudalua.distributed.Call[]
local function start(world, name, calls)
  if world.handle and core.nccl.is_checked() and not ops.is_recording(calls[1].array) then
    require "cudalua.distributed.agreement"(world, name, calls)
  end
  local batch <close> = Batch.new(world)
  if calls[2] then
    copy_overwritten(batch, calls)
  end
  local has_own = false
  for _, each in ipairs(calls) do
    if each.peer ~= world.rank then
      each.add(batch, each.array)
    elseif not has_own then
      has_own = true
      copy_own(batch, name, calls)
    end
  end
  batch:start(name)
end

---@param world cudalua.distributed.World
---@param each cudalua.distributed.Call
local function submit(world, each)
  if world.calls then
    table.insert(world.calls, each)
  else
    start(world, each.kind, { each })
  end
end

---Checks `out`, or makes it.
---@return cudalua.Array
local function result(world, name, a, dtype, shape, out)
  if out ~= nil then
    call.check_out(name, a, dtype, shape, out)
  elseif world.calls then
    call.fail(name, "in a group its result would not be ready to use, so give the option out")
  end
  return out or ops.empty(name, a, dtype, shape)
end

---The shape of one of the ranks' equal parts of the first axis.
local function part_shape(world, name, a)
  local shape = a.shape
  if not shape[1] or shape[1] % world.size ~= 0 then
    call.fail(
      name,
      "the first axis must split evenly among %d ranks, got the shape %s",
      world.size,
      call.shape_text(shape)
    )
  end
  shape[1] = shape[1] // world.size
  return shape
end

---@param value any
---@return boolean
local function is_number(value)
  return type(value) == "number" or core.class_of(value) == "complex"
end

---Every rank's number, exactly.
---@return (number|cudalua.Complex)[]
local function gather_numbers(world, name, text, number)
  if world.calls then
    call.fail(name, "it must wait for the other ranks, so it cannot be in a group")
  end
  local bytes = math.type(number) == "integer" and NUMBER:pack(INTEGER, number, 0, 0)
    or type(number) == "number" and NUMBER:pack(FLOAT, 0, number, 0)
    or NUMBER:pack(COMPLEX, 0, number.re, number.im)
  local own <close> = core.frombytes(bytes, { dtype = "uint8", device = world.device })
  local all <close> = call.scratch(own, "uint8", { world.size * #bytes })
  start(world, name, {
    {
      kind = name,
      array = own,
      describe = function()
        return text
      end,
      add = function(batch)
        batch:add("allgather", own, all, 0)
      end,
    },
  })
  local numbers, gathered = {}, all:tobytes()
  for rank = 1, world.size do
    local kind, integer, re, im = NUMBER:unpack(gathered, (rank - 1) * #bytes + 1)
    numbers[rank] = kind == INTEGER and integer or kind == FLOAT and re or cuda.complex(re, im)
  end
  return numbers
end

local function reduce(name, self, a, ...)
  local world, options = check_self(name, self), option.named(name, REDUCING_KEYS, 1, ...)
  local operation = option.choice(name, options, "op", OPERATIONS)
  if is_number(a) and name == "allreduce" and options.out == nil then
    reducing.result_type(name, type(a) == "number" and "float64" or "complex128", operation)
    return reducing.fold(
      gather_numbers(world, name, ("allreduce (%s) of a number"):format(operation), a),
      operation
    )
  end
  ops.inspect(name, "the argument", a)
  local shape = name == "allreduce" and a.shape or part_shape(world, name, a)
  local out =
    result(world, name, a, reducing.result_type(name, a.dtype, operation), shape, options.out)
  submit(world, {
    kind = name,
    array = a,
    out = out,
    describe = function()
      return ("%s (%s) of %s"):format(name, operation, array_text(a))
    end,
    add = function(batch, array)
      reducing.add(batch, name, name, array, out, operation)
    end,
  })
  return out
end

function methods.allreduce(...)
  return reduce("allreduce", ...)
end

function methods.reducescatter(...)
  return reduce("reducescatter", ...)
end

---A call that moves elements to a result.
---@param shape_of fun(world: cudalua.distributed.World, a: cudalua.Array): integer[]
---@param add fun(batch: cudalua.distributed.Batch, from: cudalua.Array, to: cudalua.Array)
local function moving(name, shape_of, add)
  methods[name] = function(self, a, ...)
    local world, options = check_self(name, self), option.named(name, option.OUT, 0, ...)
    ops.inspect(name, "the argument", a)
    local out = result(world, name, a, a.dtype, shape_of(world, a), options.out)
    submit(world, {
      kind = name,
      array = a,
      out = out,
      describe = function()
        return name .. " of " .. array_text(a)
      end,
      add = function(batch, array)
        local from = batch:source(array)
        add(batch, from, batch:target(out, a.dtype, from))
      end,
    })
    return out
  end
end

moving("allgather", function(world, a)
  local shape = a.shape
  shape[1] = (shape[1] or 1) * world.size
  return shape
end, function(batch, from, to)
  batch:add("allgather", from, to, 0)
end)

moving("alltoall", function(world, a)
  return part_shape(world, "alltoall", a) and a.shape
end, function(batch, from, to)
  local world = batch.world
  local length = #from // world.size
  for rank = 0, from.size > 0 and world.size - 1 or -1 do
    local part = { rank * length + 1, (rank + 1) * length }
    if rank == world.rank then
      ops.copy(to:slice(part), from:slice(part))
    else
      batch:add("send", from:slice(part), false, rank)
      batch:add("receive", false, to:slice(part), rank)
    end
  end
end)

local function refuse_surplus(name, ...)
  if select("#", ...) > 0 then
    call.fail(name, "got too many arguments")
  end
end

function methods.broadcast(self, a, root, ...)
  local name = "broadcast"
  local world = check_self(name, self)
  refuse_surplus(name, ...)
  root = root == nil and 0 or check_rank(name, "the root", world, root)
  if is_number(a) then
    return gather_numbers(world, name, "broadcast of a number from rank " .. root, a)[root + 1]
  end
  ops.inspect(name, "the argument", a)
  submit(world, {
    kind = name,
    array = a,
    out = world.rank ~= root and a or nil,
    only_writes = world.rank ~= root,
    describe = function()
      return ("broadcast of %s from rank %d"):format(array_text(a), root)
    end,
    add = function(batch, array)
      local packed = world.rank == root and batch:source(array) or batch:target(a)
      batch:add(name, packed, packed, root)
    end,
  })
  return a
end

for _, name in ipairs { "send", "receive" } do
  methods[name] = function(self, a, rank, ...)
    local world = check_self(name, self)
    refuse_surplus(name, ...)
    ops.inspect(name, "the argument", a)
    rank = check_rank(name, "the rank", world, rank)
    submit(world, {
      kind = name,
      peer = rank,
      array = a,
      out = name == "receive" and a or nil,
      only_writes = name == "receive",
      describe = function()
        return array_text(a)
      end,
      add = function(batch, array)
        batch:add(
          name,
          name == "send" and batch:source(array),
          name == "receive" and batch:target(a),
          rank
        )
      end,
    })
    return a
  end
end

function methods.group(self, fn, ...)
  local world = check_self("group", self)
  if type(fn) ~= "function" then
    call.fail("group", "needs a function, got %s", core.describe(fn))
  elseif world.calls then
    fn(...)
    return
  end
  local calls = {}
  do
    local _ <close> = setmetatable({}, {
      __close = function()
        world.calls = nil
      end,
    })
    world.calls = calls
    fn(...)
  end
  if calls[1] then
    start(check_self("group", self), "group", calls)
  end
end

function methods.barrier(self, ...)
  local world = check_self("barrier", self)
  refuse_surplus("barrier", ...)
  core.synchronize()
  gather_numbers(world, "barrier", "barrier", 0)
end

function methods.share(self, n, ...)
  local world = check_self("share", self)
  refuse_surplus("share", ...)
  n = ops.integer("share", "the count", n, 0)
  local each, longer = n // world.size, n % world.size
  local first = world.rank * each + math.min(world.rank, longer) + 1
  return first, first + each - (world.rank < longer and 0 or 1)
end

function methods.free(self)
  local world = worlds[self] or check_self("free", self)
  world.is_freed = true
  return world.handle and world.handle:free()
end

local Communicator = { __name = "communicator", __close = methods.free }

function Communicator:__index(key)
  local world = worlds[self]
  return (key == "rank" or key == "size") and world[key]
    or methods[key]
    or core.raise(
      ("a communicator has no %s%s"):format(key, core.hint("communicator", tostring(key), methods))
    )
end

function Communicator.__newindex(_, key)
  core.raise(("a communicator's %s cannot be set"):format(key))
end

function Communicator:__tostring()
  local world = worlds[self]
  return world.is_freed and "communicator (freed)"
    or ("communicator (rank %d of %d, on device %d)"):format(world.rank, world.size, world.device)
end

---@param world cudalua.distributed.World
---@return cudalua.Communicator
local function wrap(world)
  local self = setmetatable({}, Communicator)
  worlds[self] = world
  return self
end

return { wrap = wrap, metatable = Communicator, methods = methods }
