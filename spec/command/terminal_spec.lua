local Terminal = require "spec.command.terminal"
local command = require "spec.command.command"
local support = require "spec.support"

local CTRL_A, CTRL_C, CTRL_D, UP = "\1", "\3", "\4", "\27[A"

local spin =
  [[local spin = cuda.kernel "__global__ void spin(volatile float *x) { while (*x > 0); }"]]

local function open(env, line)
  local terminal = Terminal.open(line or command.line, env)
  terminal:expect "> $"
  return terminal
end

-- Enters a line that never ends, and presses Ctrl-C, until that comes late enough for `message`.
local function interrupt(terminal, line, message)
  for attempt = 1, 8 do
    terminal:type("print(6 * 7) " .. line .. "\r")
    terminal:expect "42\n"
    terminal:pause(0.05 * 2 ^ attempt)
    terminal:type(CTRL_C)
    if support.contains(terminal:expect "\n> $", "interrupted"):find(message) then
      return
    end
  end
  error("Ctrl-C never gave " .. message)
end

-- The stock interpreter brings readline along; under one that brings none, libedit is loaded.
for editor, line in pairs {
  ["libreadline.so.8"] = command.line,
  ["libedit.so.2"] = support.quote(support.build .. "/hosts/plain_lua") .. " " .. command.file,
} do
  describe("the prompt, with " .. editor, function()
    if support.shell("true", { env = { LD_PRELOAD = editor } }).err ~= "" then
      return pending("it needs " .. editor)
    end

    it("edits lines, and recalls whole entries of this session and the last", function()
      local env = { HOME = support.folder() }
      local first <close> = open(env, line)
      assert.equal("23", first:enter("3" .. CTRL_A .. "2"))
      assert.equal("23", first:enter(UP))
      assert.equal('"é"', first:enter '"éü\127"')
      first:enter "#'\\n' +"
      assert.equal("41", first:enter "40")
      assert.same({ 0, true }, { first:quit(CTRL_D), first.restored })
      local second <close> = open(env, line)
      second:type(UP .. "\r")
      second:expect "\n41\n> $"
      assert.equal("600\n", support.shell("stat -c %a " .. env.HOME .. "/.cudalua_history").out)
    end)

    it("completes a word, or lists the choices", function()
      local terminal <close> = open(nil, line)
      terminal:type "local grid = cuda.zer\t"
      terminal:expect "zeros"
      terminal:enter "(3)"
      terminal:type "grid.n\t"
      terminal:expect "\a"
      terminal:type "\t"
      terminal:expect "nbytes%s+ndim"
      terminal:type "b\t"
      terminal:expect "ytes"
      assert.equal("12", terminal:enter "")
    end)

    it("takes a pasted kernel, tabs and all", function()
      local terminal <close> = open(nil, line)
      terminal:type "local\tk = cuda.kernel [=[\r__global__ void k(int *x) {\r"
      terminal:type "\tint\ti = 6;\r\t*x = i * 7;\r}]=]\r"
      terminal:type "local t = { 0 } k(t) print(t[1])\r"
      terminal:expect "\n42\n> $"
    end)

    it("drops the entry so far at Ctrl-C", function()
      local terminal <close> = open(nil, line)
      terminal:enter "if true then"
      terminal:type "error 'no"
      terminal:expect "no"
      terminal:type(CTRL_C)
      terminal:expect "\n> $"
      assert.equal("2", terminal:enter "1 + 1")
    end)
  end)
end

describe("the prompt", function()
  it("comes before any driver is started, and says that kernels are checked", function()
    if support.under_compute_sanitizer() then
      return pending "compute-sanitizer loads the driver itself"
    end
    local terminal <close> = open { CUDALUA_BACKEND = "auto" }
    support.contains(terminal.all, require("cudalua")._VERSION, "are checked", "help()")
    assert.equal("nil", terminal:enter [[io.open("/proc/self/maps"):read("a"):match "libcuda%."]])
    assert.equal("0", terminal:enter "require('spec.hooks').driver_calls()")
    support.contains(terminal:enter "help", "zeros")
  end)

  it("comes back at Ctrl-C from endless Lua and from an endless kernel, with all data", function()
    local terminal <close> = open()
    terminal:enter("local a = cuda.array { 1, 2 } " .. spin)
    terminal:enter "spin(cuda.zeros(1))"
    interrupt(terminal, "while true do end", "interrupted\n")
    interrupt(terminal, "spin(a)", "spin[^\n]* interrupted")
    assert.equal("{2.0, 4.0}", terminal:enter "(a + a):totable()")
    assert.equal(0, terminal:quit(CTRL_D))
  end)

  it("ends at the third Ctrl-C where it cannot come back", function()
    local terminal <close> = open()
    terminal:type "coroutine.wrap(function() print(6 * 7) while true do end end)()\r"
    terminal:expect "42\n"
    terminal:type(CTRL_C)
    terminal:expect "%^C"
    terminal:await_status "ShdPnd:%s*0+\n"
    terminal:type(CTRL_C)
    terminal:expect "one more Ctrl%-C"
    assert.same({ 130, true }, { terminal:quit(CTRL_C), terminal.restored })
  end)

  it("runs a bracketed paste entry by entry, and stops at the first error", function()
    local terminal <close> = open()
    if not terminal.all:find "\27%[%?2004h" then
      return pending "the editor has no bracketed paste"
    end
    terminal:type '\27[200~local s = "a"\r  .. "b"\rs:upper()\rerror(s .. "!")\rs = nil\r\27[201~\r'
    terminal:expect '\n"AB"\nstdin:1: ab!\n> $'
    assert.equal('"ab"', terminal:enter "s")
  end)

  it("has colours, except with NO_COLOR or on a dumb terminal", function()
    for _, env in ipairs { {}, { NO_COLOR = "1" }, { TERM = "dumb" } } do
      local terminal <close> = open(env)
      assert.equal('{1, "a"}', terminal:enter "{ 1, 'a' }")
      support.contains(terminal:enter "error 'red'", "red")
      terminal:enter "help(cuda.zeros)"
      assert.equal(next(env) == nil, terminal.all:find "\27%[%d+m" ~= nil)
    end
  end)

  it("does without an editor where its output goes to a file", function()
    local log = support.folder() .. "/log"
    local terminal <close> = open(nil, command.line .. " >" .. support.quote(log))
    terminal:type "abandoned"
    terminal:expect "abandoned"
    terminal:await_status "State:%s*S"
    terminal:type(CTRL_C)
    terminal:expect "> $"
    terminal:enter "6 * 7"
    assert.equal(0, terminal:quit(CTRL_D))
    support.contains(support.read(log), "\n42\n")
  end)

  it("keeps the history file from growing for ever, and does without one", function()
    local home = support.folder()
    local path = support.write(home .. "/.cudalua_history", ("1\n"):rep(2500) .. "7 * 6\n")
    local terminal <close> = open { HOME = home }
    assert.equal("42", terminal:enter(UP))
    assert.equal(("1\n"):rep(999) .. ("7 * 6\n"):rep(2), support.read(path))
    local homeless <close> = open { HOME = home .. "/absent" }
    assert.equal("1", homeless:enter "1")
  end)
end)

describe("the stock interpreter's prompt", function()
  it("prints objects readably, has help, and stops a checked kernel at Ctrl-C", function()
    local terminal <close> = Terminal.open(support.lua .. " -i", { CUDALUA_CHECK = "1" })
    terminal:expect "> $"
    terminal:enter("cuda = require 'cudalua' a = cuda.array { 1, 2 } " .. spin:gsub("local ", ""))
    support.contains(terminal:enter "a", "float32", "1, 2")
    support.contains(terminal:enter "spin:occupancy(32)", "block = 32")
    support.contains(terminal:enter "cuda.help(a.sum)", "sum(")
    terminal:enter "spin(cuda.zeros(1))"
    interrupt(terminal, "spin(a)", "interrupted")
    assert.equal("3.0", terminal:enter "a:sum()")
  end)
end)
