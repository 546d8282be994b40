local command = require "spec.command.command"
local cuda = require "cudalua"
local support = require "spec.support"

local a = cuda.ones(2)

-- What the error for a field says after the field's name.
local function hint(object, name)
  local ok, message = pcall(function()
    return object[name]
  end)
  assert.is_false(ok, name)
  return assert(message:match('has no field "' .. name .. '"(.*)'))
end

describe("the hint for an unknown field", function()
  it("is our name for what NumPy, CuPy or PyTorch has, or for a slip of the fingers", function()
    local pairs_of_names = [[clip clamp  tolist totable  T transpose  get totable  numel size
      permute transpose  clone copy  fill assign  flatten reshape  arctan2 atan2  mm matmul
      data_ptr address  dim ndim  float astype  Shape shape  smu sum  tranpose transpose
      argmqx argmax  reinterprete reinterpret]]
    for theirs, ours in pairs_of_names:gmatch "(%S+) (%S+)" do
      assert.equal(('; did you mean "%s"?'):format(ours), hint(a, theirs))
    end
    assert.equal('; did you mean "done"?', hint(cuda.stream(), "query"))
    assert.equal('; did you mean "elapsed"?', hint(cuda.event(), "elapsed_time"))
  end)

  it("says what to write where another name would not do the same", function()
    support.contains(hint(a, "len"), "#a")
    support.contains(hint(a, "nansum"), "skipnan = true")
    support.contains(hint(a, "view"), "a:reshape(", "a:reinterpret(")
    support.contains(hint(a, "add_"), '"add"', "in place only with the option out")
  end)

  it("is absent for a far word, another function, or what the object has no use for", function()
    local names = "banana x bar det svd inv mode exp2 expm erfc cummax isclose sinc"
      .. " "
      .. ("sum"):rep(20)
    for name in names:gmatch "%S+" do
      assert.equal("", hint(a, name), name)
    end
    assert.equal("", hint(cuda.stream(), "clip"))
  end)
end)

describe("an unknown option, dtype or type", function()
  it("gets no far-fetched hint", function()
    for expected, call in pairs {
      ['"banana". It takes dtype'] = { cuda.zeros, 1, { banana = 1 } },
      ['"dim". It takes'] = { cuda.sum, a, { dim = 1 } },
      ['"int128"; there are'] = { cuda.zeros, 1, "int128" },
      ['"float8"; there are'] = { cuda.zeros, 1, "float8" },
    } do
      support.contains(select(2, pcall(table.unpack(call))), expected)
    end
  end)
end)

describe("a name that the module lacks", function()
  it("is nil, and the command adds a hint to the error", function()
    assert.is_nil(cuda.arange)
    local script = support.write(support.folder() .. "/" .. ("long"):rep(20), "\ncuda.zeroes(3)")
    support.contains(command.run(script).err, ":2: attempt to call", 'did you mean "zeros"?')
    support.contains(command.run("-e 'cuda.arange(3)'").err, "cuda.range(first, last)")
    support.contains(command.run("", { input = "cuda.random.randn(3)" }).err, '"normal"?')
  end)

  it("gets none if it is far from ours, or belongs to another table", function()
    for _, code in ipairs { "cuda.banana()", "math.arange()", "cuda.sparse.eye()" } do
      assert.matches("%(field '%a+'%)\n$", command.run("-e " .. support.quote(code)).err)
    end
  end)
end)
