-- k:sass(), from NVIDIA's disassembler.
local core = require "cudalua.core"

local NOT_FOUND = 127

---@param word string
---@return string
local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param kernel cudalua.Kernel
---@param cubin string
---@param entry string the kernel's symbol
---@return string
return function(kernel, cubin, entry)
  local path = os.tmpname()
  local _ <close> = setmetatable({}, {
    __close = function()
      os.remove(path)
    end,
  })
  local file = assert(io.open(path, "wb"))
  assert(file:write(cubin))
  assert(file:close())
  local nvrtc = core.libraries().nvrtc.path or ""
  local toolkit = nvrtc:match "^(.-)/targets/" or nvrtc:match "^(.*)/lib[^/]*/"
  local command = 'PATH="$PATH":%s nvdisasm --print-code --print-line-info %s 2>&1'
  local pipe = assert(io.popen(command:format(quote((toolkit or "") .. "/bin"), quote(path))))
  local text = pipe:read "a"
  local ok, _, status = pipe:close()
  if status == NOT_FOUND then
    core.raise(
      "k:sass: NVIDIA's nvdisasm is neither on PATH nor in NVRTC's toolkit; install it with "
        .. "`conda install -c conda-forge cuda-nvdisasm`"
    )
  end
  local start = ok and text:find("\n.text." .. entry .. ":", 1, true)
  if not start then
    core.raise(("k:sass: nvdisasm cannot list %s: %s"):format(kernel.name, text:sub(1, 400)))
  end
  return text:sub(start + 1, text:find("\n//%-%-%-%-", start))
end
