local cuda = require "cudalua"
local operations = require "cudalua.translate.operations"

describe("the translator's table of operations", function()
  require "cudalua.translate"
  local writers = require("cudalua.translate.emit.syntax").WRITERS

  it("has exactly the operations that can be written", function()
    for op in pairs(writers) do
      assert(operations[op], op .. " has a writer, but is not in operations.lua")
    end
    for op, operation in pairs(operations) do
      assert(writers[op] or operation.structure or op == "constant", op .. " has no writer")
    end
  end)

  it("names every node of a kernel, and no node carries C++", function()
    local Builder = require "cudalua.translate.infer.builder"
    local add, nodes = Builder.add, {}
    finally(function()
      Builder.add = add
    end)
    function Builder.add(b, node)
      nodes[#nodes + 1] = node
      return add(b, node)
    end
    local kernel = cuda.kernel(function(x, half, counts, texture)
      local i = cuda.index()
      local v = cuda.tanh(x[i]) + math.log(x[i], i) + math.modf(x[i]) + math.random() + texture(i)
      for k = 1, v do
        half[k] = cuda.warp.sum(cuda.float16(v % 3)) + cuda.threadIdx.x
        cuda.atomic.max(counts, math.floor(v), cuda.int8(v))
      end
      print(i, v, math.ult(i, 3) == (v > 2))
    end, { block = 32, grid = 1, precision = "float64" })
    local x = cuda.zeros(4)
    kernel:source(x, cuda.zeros(4, "float16"), cuda.zeros(4, "int32"), cuda.texture(x))
    assert.is_true(#nodes > 50)
    for _, node in ipairs(nodes) do
      assert(operations[node.op], node.op .. " is not in operations.lua")
      for key, field in pairs(node) do
        local is_text = type(field) == "string" and key ~= "message" and field:find "[()$]"
        assert(not is_text, ("%s.%s holds code: %s"):format(node.op, key, field))
      end
    end
  end)

  it("leaves C++ to the table and the last stage", function()
    local search = [[grep -rnE '\$[1-9]|long long|[^.]__[a-z_]+\(|ops::|[a-z]Idx\.' ]]
      .. "lua/cudalua/translate/infer lua/cudalua/translate/library lua/cudalua/translate/optimise"
    local pipe <close> = assert(io.popen(search .. " 2>&1"))
    assert.equal("", pipe:read "a")
  end)
end)
