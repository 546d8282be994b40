-- Whole kernels that assert their own results. A GPU runs them too, which proves them right.
local cuda = require "cudalua"
local support = require "spec.support"

local function specify(name, headers)
  local path = "spec/emulator/fixtures/" .. name
  local module
  describe("in " .. name .. ",", function()
    for kernel in support.read(path):gmatch "__global__ void ([%w_]+)" do
      it(kernel:gsub("_", " "), function()
        if name == "cub.cu" and cuda.info().nvrtc.version:match "^12%.[0-4]$" then
          return pending "needs a CUB that NVRTC can read"
        end
        if not support.has_headers(table.unpack(headers)) then
          return pending("needs " .. table.concat(headers, " and "))
        end
        module = module or cuda.load(path)
        module:kernel(kernel):with { grid = 2, block = 256 }(cuda.zeros(1024, "int32"))
        cuda.synchronize()
      end)
    end
  end)
end

specify("programs.cu", {})
specify("groups.cu", { "cooperative_groups.h", "cuda/barrier" })
specify("cub.cu", { "cub/block/block_scan.cuh" })
