local ranks = require "spec.distributed.ranks"
local support = require "spec.support"

local with_ranks = ranks.available and describe or pending
local on_gpu = support.on_gpu() and it or pending

-- After `trouble`, a rank tells its error, how long that took, and that its device still works.
local function after(trouble, timeout)
  return ([[
    local clock = require("cudalua.core").clock
    local w, a = cuda.world { timeout = 120 }, cuda.ones(1000)
    local function kill() os.execute "kill -KILL $PPID" end
    assert(w:allreduce(a):sum() == 1000 * w.size and (a + 1):max() == 2)
    w:barrier()
    cuda.world { timeout = %g }
    local start = clock()
    print("trouble", pcall(function() %s end))
    print("in time", clock() - start < 20)
    print("readable", a:sum(), (a + 1):max())
    print("again", pcall(w.barrier, w))]]):format(timeout or 1, trouble)
end

local function survived(output, ...)
  support.contains(
    output,
    "trouble\tfalse",
    "in time\ttrue",
    "readable\t1000.0\t2.0",
    "again\tfalse",
    "status 0"
  )
  support.contains(output, ...)
end

with_ranks("a rank that", function()
  it("is killed is an error on the others, whose arrays stay readable", function()
    local outputs = ranks.run(3, after "if w.rank == 1 then kill() end print(w:allreduce(a):sum())")
    survived(outputs[1], "rank 0", "has ended")
    survived(outputs[3], "rank 2", "has ended")
  end)

  it("is killed before a peer's first send to it is an error too", function()
    survived(
      ranks.run(
        2,
        after "if w.rank == 1 then kill() end w:send(a, 1) print(w:receive(a:copy(), 1):sum())"
      )[1],
      "rank 0"
    )
  end)

  it("never makes the call is an error after the timeout", function()
    local trouble =
      "if w.rank == 1 then os.execute 'sleep 3' os.exit() end print(w:allreduce(a):sum())"
    survived(ranks.run(2, after(trouble))[1], "rank 0 waited 1 s for the other ranks")
  end)

  it("never arrives is an error after the timeout", function()
    local source = "print(pcall(cuda.world, { timeout = 1 })) print(cuda.ones(3):sum())"
    support.contains(
      ranks.run(2, source, { started = 1 })[1],
      "waited 1 s",
      "has not started",
      "They were to meet at 127.0.0.1:",
      "3.0\nstatus 0"
    )
  end)

  it("waits is stopped by Ctrl-C", function()
    local trouble = [[
      if w.rank == 1 then os.execute "sleep 3" os.exit() end
      signaller = io.popen "sleep 0.5; kill -INT $PPID"
      print(w:allreduce(a):sum())]]
    survived(ranks.run(2, after(trouble, 100))[1], "rank 0 was interrupted")
  end)

  on_gpu("is killed under a graph, or a long queue, is an error", function()
    survived(
      ranks.run(
        2,
        after [[
      local out = a:copy()
      local step = cuda.graph(function() w:allreduce(a, { out = out }) end)
      step() cuda.synchronize()
      if w.rank == 1 then kill() end
      for _ = 1, 2000 do step() out:add(1, { out = out }) end
      cuda.synchronize()]]
      )[1],
      "rank 0"
    )
  end)
end)

-- Where ranks write to each other's memory, the aborted kernel of rank 0 lets the others' end.
with_ranks("when rank 0 gives up, a rank that", function()
  local function giving_up(before, meanwhile)
    return after(([[
      cuda.world { timeout = w.rank == 0 and 1 or 100 }
      if w.rank == 2 then os.execute "sleep 4" os.exit() end
      if w.rank == 1 then %s end
      local result = w:allreduce(a)
      if w.rank == 1 then %s end
      print("result", result[1])]]):format(before, meanwhile or ""))
  end

  local function is_told(outputs)
    survived(outputs[1], "rank 0 waited 1 s")
    survived(outputs[2], "rank 1 stops because rank 0 has given up")
    assert.is_nil(outputs[2]:find "result")
  end

  it("still waits gets an error at once, and no result", function()
    is_told(ranks.run(3, giving_up ""))
  end)

  it("comes late does too", function()
    is_told(ranks.run(2, giving_up 'os.execute "sleep 2"'))
  end)

  local stop = 'os.execute "(sleep 4; kill -CONT $PPID) & kill -STOP $PPID"'
  it("was stopped before its call does too", function()
    is_told(ranks.run(2, giving_up(stop)))
  end)

  on_gpu("was stopped while its kernel ended does too", function()
    is_told(ranks.run(3, giving_up("", stop)))
  end)

  it("has finished its calls works on, until its next", function()
    local outputs = ranks.run(
      2,
      after [[
      if w.rank == 1 then os.execute "sleep 2" print("alone", (a + 1):max()) end
      w:barrier()]]
    )
    survived(outputs[2], "alone\t2.0", "rank 1 stops because rank 0 has given up")
  end)
end)

local on_stand_in = support.on_gpu() and pending or describe
on_stand_in("ranks whose id", function()
  local function meet(layout)
    return ranks.run(
      2,
      ([[
      local rank = tonumber(os.getenv "RANK")
      local id = ("c40 c88"):pack(%q, os.getenv "SLURM_JOB_ID":match "[^/]*$")
      local w = cuda.communicator { id = id, rank = rank, size = 2, timeout = 120 }
      print(w:allreduce(1))
      if rank == 0 then signaller = io.popen "sleep 0.5; kill -INT $PPID" end
      if rank == 1 then os.execute "sleep 2" end
      print(pcall(w.barrier, w))]]):format(layout)
    )[2]
  end

  it("starts with its address, as in an old NCCL, tell each other", function()
    support.contains(meet(("I2 >I2 c4"):pack(2, 1, "\127\0\0\1")), "rank 0 has given up")
  end)

  local has_ipv6 = support.shell("grep -q '^0*1 ' /proc/net/if_inet6").ok and it or pending
  has_ipv6("has an IPv6 address tell each other", function()
    support.contains(meet(("c8 I2 >I2 I4 I16"):pack("", 10, 1, 0, 1)), "rank 0 has given up")
  end)

  it("has no address that we know of work, with a warning", function()
    support.contains(meet "?", "this rank cannot connect to the next", "\n2\n")
  end)
end)

with_ranks("in checked mode, ranks that disagree", function()
  it("get errors that name both calls, and can go on", function()
    local outputs = ranks.all_succeed(ranks.run(
      2,
      [[
      local w = cuda.world { timeout = 120 }
      cuda.configure { checked = true }
      local first, a, square = w.rank == 0, cuda.ones(4), cuda.ones { 2, 2 }
      print(pcall(w.allreduce, w, cuda.ones(first and 4 or 5)))
      print(pcall(w.allreduce, w, cuda.ones(4, first and "float32" or "int32")))
      print(pcall(w.allreduce, w, a, first and "sum" or "max"))
      print(pcall(first and w.allgather or w.barrier, w, table.unpack { first and a or nil }))
      print(pcall(w.broadcast, w, a, w.rank))
      print(pcall(first and w.send or w.receive, w, first and a or square, 1 - w.rank))
      print(pcall(w.send, w, a, 1 - w.rank))
      print(pcall(first and w.receive or w.broadcast, w, a, 1))
      print(w:allreduce(a):sum())]]
    ))
    support.contains(
      outputs[1],
      "rank 0 calls receive of float32 {4}, but rank 1 calls broadcast of float32 {4} from rank 1",
      "rank 0 calls allreduce (sum) of float32 {4}, but rank 1",
      "but rank 1 calls allreduce (sum) of float32 {5}",
      "but rank 1 calls allreduce (sum) of int32 {4}",
      "but rank 1 calls allreduce (max) of",
      "rank 0 calls allgather of float32 {4}, but rank 1 calls barrier",
      "from rank 0, but rank 1 calls broadcast of float32 {4} from rank 1",
      "rank 0 calls send of float32 {4}, but rank 1 calls receive of float32 {2, 2}",
      "but rank 1 calls send of float32 {4}",
      "\n8.0\n"
    )
    assert.equal(8, select(2, outputs[2]:gsub("rank 1 calls [^\n]*, but rank 0 calls", "")))
  end)
end)
