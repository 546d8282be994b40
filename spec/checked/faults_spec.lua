local cuda = require "cudalua"
local modes = require "spec.checked.modes"
local support = require "spec.support"

local kernel = modes.fixture "faulty.cu"

local lines, number = {}, 0
for line in io.lines "spec/checked/fixtures/faulty.cu" do
  number = number + 1
  lines[line:match "// ([%w_]+)$" or ""] = number
end

local function floats(n)
  return cuda.zeros(n)
end

-- Two arrays of one element, of which the second is the nearer to any address past it.
local function neighbours()
  local both = floats(2)
  return both:slice { 1, 1 }, both:slice { 2, 2 }
end

local function ints(n)
  return cuda.zeros(n, "int32")
end

local function bytes(n)
  return cuda.zeros(n, "uint8")
end

local function address_of(array)
  return cuda.array({ array.address }, "uint64")
end

local one_warp = { grid = 1, block = 32 }
local one_thread = { grid = 1, block = 1 }

-- Each has a title, a kernel, a function that gives its arguments, and parts of the message.
-- stylua: ignore
local cases = {
  { "a write one past the end, inside the pool's block", "write_past",
    function() return floats(1000) end,
    "write_past wrote x[1000], past its 1000 elements", "block 3, thread 249" },
  { "a read one past the end", "read_past", function() return floats(7), floats(7) end,
    "read_past read x[7], past its 7 elements", "block 0, thread 6" },
  { "a write past a view, into the rest of its array", "write_past",
    function() return floats(10):slice { 1, 5 } end, "x[5], past its 5 elements" },
  { "a write past a table", "write_past", function() return { 1, 2, 3 } end,
    "x[3], past its 3 elements" },
  { "a write before the start", "write_at", function() return floats(4), -1 end,
    "wrote x[-1], before its 4 elements" },
  { "a write far away", "write_at", function() return floats(4), 1 << 30 end, "x[1073741824]" },
  { "a write outside the address space", "write_at", function() return floats(4), 1 << 58 end,
    "write_at wrote" },
  { "a null pointer", "write_at", function() return cuda.null, 3 end, "a null pointer" },
  { "an address just below zero", "write_at", function() return cuda.null, -1 end, "wrote" },
  { "an empty array", "write_at", function() return floats(0), 0 end, "past its 0 elements",
    with = one_thread },
  { "one byte too far", "byte_at", function() return bytes(3), 3 end, "bytes[3], past its 3" },
  { "a wide read that starts inside", "wide_read", function() return floats(1), floats(6), 1 end,
    "read x[6], past its 6 elements" },
  { "one of several neighbouring reads", "second_of_four",
    function() return floats(1), floats(6), 5 end, "read x[6]" },
  { "a write in a 2-D launch", "in_plane", function() return floats { 8, 8 }, 8 end,
    "image[64]", "block (1, 1), thread (3, 3)", with = { grid = { 2, 2 }, block = { 4, 4 } } },
  { "a loop that goes one too far", "in_loop", function() return floats(1), floats(99), 99 end,
    "read x[99]" },
  { "an index from memory", "gather",
    function() return floats(3), floats(3), cuda.array({ 0, 12345, 2 }, "int32") end,
    "[", "thread 1" },
  { "a pointer chosen at run time", "either", function() return floats(3), floats(5), false, 5 end,
    "wrote y[5]" },
  { "an atomic sum", "add_at", function() return ints(10), 10 end, "wrote bins[10]" },
  { "an atomic swap", "swap_at", function() return ints(10), -2 end, "wrote bins[-2]" },
  { "a misaligned write", "misaligned", function() return bytes(16), 2 end,
    "misaligned: byte 2 of bytes" },
  { "a misaligned vector", "misaligned_wide", function() return floats(1), floats(16) end,
    "read 16 bytes", "misaligned: byte 4 of x" },
  { "a misaligned atomic", "misaligned_atomic", function() return bytes(16), 1 end, "misaligned" },
  { "a write past a shared array, towards another", "shared_write",
    function() return floats(2), 1 end, "wrote tile[32], past its 32 elements", "thread 31",
    with = one_warp },
  { "a write before a shared array", "shared_write", function() return floats(2), -1 end,
    "wrote tile[-1]", "thread 0", with = one_warp },
  { "a shared atomic", "shared_atomic", function() return ints(1), 16 end, "bins[16]",
    with = one_thread },
  { "a misaligned shared write", "shared_misaligned", function() return ints(1), 6 end,
    "misaligned: byte 6 of words", with = one_thread },
  { "too little dynamic shared memory", "dynamic_shared", function() return floats(2) end,
    "scratch[31], past its 31 elements", with = { grid = 1, block = 32, shared = 124 } },
  { "no dynamic shared memory", "dynamic_shared", function() return floats(2) end,
    "scratch[0], past its 0 elements", with = { grid = 1, block = 1, shared = 0 } },
  { "a write past a local array", "local_write", function() return floats(2), 8, 0 end,
    "element 8 of a local array", "past its 8 elements" },
  { "a read past a constant array", "constant_read", function() return floats(1), 4 end,
    "read weights[4], past its 4 elements" },
  { "a write past a device variable", "variable_write", function() return 8 end,
    "wrote counters[8], past its 8 elements" },
  { "a generic pointer to an array", "poke_global", function() return floats(9), 9 end,
    "wrote x[9]", line = "poke" },
  { "a generic pointer to shared memory", "poke_shared", function() return floats(1), 32 end,
    "poke_shared wrote", line = "poke", with = one_thread },
  { "a generic pointer to local memory", "poke_local", function() return floats(1), 5000 end,
    "poke_local wrote", line = "poke" },
  { "a pointer inside a struct", "in_struct",
    function() return { data = floats(6), count = 6 } end, "past its 6 elements" },
  { "a stored pointer", "stored_pointer",
    function(kept) return address_of(kept), 1000 end, "wrote element 1000 of an array" },
  { "a stored pointer to a freed array", "stored_pointer",
    function()
      local freed <close> = floats(100000)
      return address_of(freed), 50000
    end, "stored_pointer wrote" },
  { "a write past a block from malloc", "heap_overrun", function() return ints(1), 4 end,
    "heap_overrun wrote" },
  { "a read after free", "use_after_free", function() return ints(1), cuda.zeros(1, "uint64") end,
    "use_after_free read" },
  { "a free of an array", "bad_free", function() return ints(1) end, "not a live block" },
  { "a failed assertion", "failed_assert", function() return floats(10), 9 end,
    "failed an assertion: ", "< n", "thread 9", with = { extent = 10, block = 10 } },
  { "a trap", "trapped", function() return floats(8) end, "executed a trap", "thread 3" },
  { "a call through a wild pointer", "bad_call", function() return floats(2), 0x1230 end,
    "called 0x1230, which is not a function" },
  { "a thread that others await at a barrier", "before_barrier",
    neighbours, "x[1000]", "thread 37",
    with = { grid = 1, block = 64 } },
  { "a thread that others await in a shuffle", "before_shuffle",
    neighbours, "x[1000]", "thread 5", with = one_warp },
  { "a warp that others await at a numbered barrier", "before_count",
    function() return ints(2), 5 end, "y[5]", with = { grid = 2, block = 64 } },
  { "a numbered barrier that too few reach", "short_count", function() return ints(1) end,
    with = { grid = 1, block = 64, timeout = 0.05 } },
  { "a wild string for printf", "bad_string", function() return 0x1234560 end,
    "read 1 byte at address 0x1234560" },
  { "a thread that holds a lock", "holding_lock", function() return ints(1), floats(1), 1 end,
    "x[1]", with = { grid = 3, block = 1 } },
  { "an endless loop", "endless", function() return ints(1) end,
    "endless was stopped by its timeout of 0.05 s", with = { timeout = 0.05 } },
  { "an endless loop that others await", "endless_at_barrier", function() return ints(2) end,
    "its timeout", "thread 40", with = { grid = 1, block = 64, timeout = 0.05 }, line = false },
}

modes.each("a faulty kernel", function(guarded)
  local values = support.list(1000, function(i)
    return i / 4
  end)
  local kept

  setup(function()
    kept = cuda.array(values)
  end)

  for _, case in ipairs(cases) do
    it("is an error that harms nothing: " .. case[1], function()
      local faulty, arguments = kernel(case[2], case.with), table.pack(case[3](kept))
      local message = support.fails(function()
        faulty(table.unpack(arguments))
      end, "faults_spec.lua:", ": " .. case[2] .. " ", table.unpack(case, 4))
      if case.line ~= false then
        support.contains(message, ("faulty.cu:%d,"):format(lines[case.line or case[2]]))
      end
      assert.same(values, kept:totable())
      local x = cuda.array { 1, 2 }
      kernel "good"(x)
      kernel("good", { checked = false })(x)
      assert.same({ 3, 4 }, x:totable())
    end)
  end

  -- The emulator's stack is not in its memory, where the guards could measure it.
  if support.on_gpu() or not guarded then
    it("is stopped before its recursion overflows the stack", function()
      support.fails(function()
        kernel "runaway"(ints(2))
      end, "runaway overflowed its stack", "faulty.cu:" .. lines.runaway)
      assert.same(values, kept:totable())
    end)
  end

  if guarded then
    it("is caught where a warp function's mask leaves out the caller", function()
      support.fails(function()
        kernel("bad_mask", one_warp)(ints(32), 0x7FFFFFFF)
      end, "the mask 0x7fffffff", "thread 31")
    end)

    it("is caught using an atomic on a local variable", function()
      support.fails(function()
        kernel "local_atomic"(ints(1), true)
      end, "an atomic on a local variable", "faulty.cu:" .. lines.count)
    end)
  end

  it("is caught where its overrun lands in another argument", function()
    local whole = floats(8)
    support.fails(function()
      kernel "read_past"(whole:slice { 5, 8 }, whole:slice { 1, 4 })
    end, "read x[4], past its 4 elements")
  end)

  it("is put down to its own argument, however far off", function()
    support.fails(function()
      kernel "gather"(floats(1), floats(1), cuda.array({ 12345 }, "int32"))
    end, "read x[12345]")
  end)
end)
