-- What guarded code does is specified in spec/checked. This is about its text.
local cuda = require "cudalua"
local support = require "spec.support"
local tool = require "spec.ptx.tool"

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

local function guarded_kernel(body, parameters)
  return tool.run("guard", tool.kernel(body, parameters)):match "%.entry k.-\n%.func"
end

local pointer = "ld.param.u64 %rd1, [x]; cvta.to.global.u64 %rd1, %rd1;"

describe("rewritten PTX", function()
  local assembler = support.shell("PATH=$PATH:$CUDA_HOME/bin:/usr/local/cuda/bin command -v ptxas")

  for _, case in ipairs {
    "guard fuzz/corpus/ptx/accesses.ptx",
    "guard fuzz/corpus/ptx/calls.ptx",
    "guard spec/checked/fixtures/correct.cu",
    "count fuzz/corpus/ptx/accesses.ptx",
    "count fuzz/corpus/ptx/calls.ptx",
    "count spec/tuning/fixtures/cases.cu",
    "count spec/tuning/fixtures/tiles.ptx",
  } do
    it("is accepted by NVIDIA's assembler: " .. case, function()
      local command, path = case:match "(%S+) (.*)"
      if not assembler.ok then
        return pending "ptxas is not installed"
      end
      local ptx = path:match "%.ptx$" and support.read(path) or cuda.load(path).ptx
      local file = support.write(support.folder() .. "/guarded.ptx", tool.run(command, ptx))
      local result = support.shell(
        ("%s -arch=%s -o %s.cubin %s"):format(
          assembler.out:match "[^\n]*",
          ptx:match "%.target (%S+)",
          file,
          file
        )
      )
      if result.err:find "Unsupported %.version" then
        return pending "ptxas is older than NVRTC"
      end
      assert.same({ true, "" }, { result.ok, result.err:match "[^\n]*error[^\n]*" or "" })
    end)
  end

  it("branches once for the accesses of a run of straight code", function()
    local steps = ("ld.global.u32 %r1, [%rd1]; add.s64 %rd1, %rd1, 64;"):rep(4)
    assert.equal(1, count(guarded_kernel(pointer .. steps, ".param .u64 x"), " bra "))
  end)

  it("branches again for an address that it has just loaded", function()
    local steps = ("ld.global.u64 %rd1, [%rd1];"):rep(4)
    assert.equal(4, count(guarded_kernel(pointer .. steps, ".param .u64 x"), " bra "))
  end)

  it("tests neighbouring accesses together", function()
    local reads = "ld.global.u32 %r1, [%rd1]; ld.global.u32 %r2, [%rd1+4];"
    assert.equal(1, count(guarded_kernel(pointer .. reads, ".param .u64 x"), "__guard_test"))
  end)

  it("notes where alloca put its memory", function()
    assert.equal(1, count(guarded_kernel "alloca.u64 %rd1, 16, 8;", "__guard_publish"))
  end)

  it("does not test what is plainly inside a variable", function()
    local function tests(offset)
      local body = (".shared .align 4 .b8 s[8]; ld.shared.u32 %%r1, [s+%d];"):format(offset)
      return count(guarded_kernel(body), "__guard_test")
    end
    assert.same({ 0, 0, 1, 1, 1 }, { tests(0), tests(4), tests(8), tests(-4), tests(2) })
  end)

  it("grows in proportion to the code", function()
    local function size(n)
      local parts = support.list(n, function(i)
        return ("l%d: add.s64 %%rd2, %%rd1, %d; st.u32 [%%rd2], %%r1; @p bra l%d;"):format(i, i, i)
      end)
      return #guarded_kernel(pointer .. table.concat(parts, "\n"), ".param .u64 x")
    end
    assert.is_true(size(5000) < 10.5 * size(500))
  end)

  it("is refused for 32-bit addresses", function()
    local result = tool.try("guard", ".version 8.0\n.target sm_80\n.entry k() {}")
    support.contains(result.err, "32-bit addresses cannot be checked")
  end)
end)
