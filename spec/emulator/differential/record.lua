-- Prints a digest of what a GPU gives for each exact instruction of the catalogue. After changing
-- the catalogue or its inputs, run this from the root of the checkout, on a machine with a GPU:
--   bin/cudalua spec/emulator/differential/record.lua > spec/emulator/fixtures/gpu_digests.txt
local cuda = require "cudalua"
local matrices = require "spec.emulator.differential.matrices"
local probe = require "spec.emulator.differential.probe"

cuda.configure { backend = "gpu" }
print("# Recorded by differential/record.lua on an " .. cuda.device().name)
for _, cases in ipairs(require "spec.emulator.differential.catalogue") do
  local results = probe.run(cases)
  for i, case in ipairs(cases) do
    if not case.bound then
      print(probe.digest(probe.column(results, cases, i)) .. " " .. case.code)
    end
  end
end
for _, cases in ipairs(matrices.families) do
  for i, pages in ipairs(matrices.run(cases)) do
    print(matrices.digest(cases[i], pages) .. " " .. cases[i].code)
  end
end
