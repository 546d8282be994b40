-- The emulator's exact instructions, beside digests of what a GPU gave for the same inputs.
local cuda = require "cudalua"
local matrices = require "spec.emulator.differential.matrices"
local probe = require "spec.emulator.differential.probe"
local support = require "spec.support"

cuda.configure { backend = "emulator" }

local recorded = {}
for line in support.read("spec/emulator/fixtures/gpu_digests.txt"):gmatch "[^\n]+" do
  recorded[line] = true
end

for _, cases in ipairs(require "spec.emulator.differential.catalogue") do
  if not cases[1].bound then
    it("the emulator gives the bits recorded from a GPU for " .. cases.name, function()
      local results, wrong = probe.run(cases), {}
      for i, case in ipairs(cases) do
        if not recorded[probe.digest(probe.column(results, cases, i)) .. " " .. case.code] then
          wrong[#wrong + 1] = case.code
        end
      end
      assert.same({}, wrong)
    end)
  end
end

for _, cases in ipairs(matrices.families) do
  it("the emulator gives the bits recorded from a GPU for " .. cases.name, function()
    local wrong = {}
    for i, pages in ipairs(matrices.run(cases)) do
      if not recorded[matrices.digest(cases[i], pages) .. " " .. cases[i].code] then
        wrong[#wrong + 1] = cases[i].code
      end
    end
    assert.equal("", table.concat(wrong, "\n"))
  end)
end
