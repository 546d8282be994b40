-- Prints fixtures/nsight.txt, on a machine with a GPU and Nsight Compute:
--   lua5.4 spec/tuning/record.lua > spec/tuning/fixtures/nsight.txt
local METRICS = {
  { "load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum" },
  { "load_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum" },
  { "store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum" },
  { "store_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum" },
  { "ideal_sectors", "memory_l2_theoretical_sectors_global_ideal" },
  { "shared_loads", "smsp__sass_inst_executed_op_shared_ld.sum" },
  { "shared_stores", "smsp__sass_inst_executed_op_shared_st.sum" },
  { "wavefronts", "memory_l1_wavefronts_shared" },
  { "ideal_wavefronts", "memory_l1_wavefronts_shared_ideal" },
  { "divergent", "smsp__sass_branch_targets_threads_divergent.sum" },
}
for _, operation in ipairs { "fadd", "fmul", "ffma", "dadd", "dmul", "dfma" } do
  METRICS[#METRICS + 1] =
    { operation, "smsp__sass_thread_inst_executed_op_" .. operation .. "_pred_on.sum" }
end

local cuda = require "cudalua"

if arg[1] == "launch" then
  local out, input = cuda.zeros(65536), cuda.ones(65536)
  for _, case in ipairs(require "spec.tuning.cases") do
    case.kernel(out, input)
  end
  return cuda.synchronize()
end

local columns, metrics, found, order = { "case" }, {}, {}, {}
for i, metric in ipairs(METRICS) do
  columns[i + 1], metrics[i] = table.unpack(metric)
end
local command =
  "ncu --csv --print-units base --clock-control none -k regex:^case_ --metrics %s lua5.4 %s launch"
local pipe <close> = assert(io.popen(command:format(table.concat(metrics, ","), arg[0])))
for line in pipe:lines() do
  local name, metric, value = line:match '"case_([%w_]+)".*"([%w_.]+)","[^"]*","([^"]*)"$'
  if name then
    order[#order + 1] = not found[name] and name or nil
    found[name] = found[name] or {}
    found[name][metric] = value:gsub(",", ""):gsub("%.0*$", "")
  end
end
print(
  ("# Nsight Compute on an %s, with NVRTC %s"):format(cuda.device().name, cuda.info().nvrtc.version)
)
print(table.concat(columns, " "))
for _, name in ipairs(order) do
  local row = { name }
  for i, metric in ipairs(metrics) do
    row[i + 1] = assert(found[name][metric], metric)
  end
  print(table.concat(row, " "))
end
