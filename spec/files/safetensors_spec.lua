local cuda = require "cudalua"
local support = require "spec.support"

if not pcall(require, "dkjson") then
  return pending "safetensors files need dkjson"
end

local folder = support.folder()
local path = folder .. "/a.safetensors"

local function load(header, data, options)
  support.write(path, ("<s8"):pack(header) .. (data or ""))
  return cuda.safetensors.load(path, options)
end

local function entry(name, dtype, shape, start, finish)
  local format = '"%s":{"dtype":"%s","shape":%s,"data_offsets":[%s,%s]}'
  return format:format(name, dtype, shape, start, finish)
end

local function refuses(entries, data, ...)
  support.fails(function()
    load("{" .. table.concat(entries, ",") .. "}", data)
  end, "safetensors_spec.lua:", "cuda.safetensors.load", "a.safetensors", ...)
end

describe("cuda.safetensors.load", function()
  it("reads any spelling of the JSON, with tensors in any order and alignment", function()
    local header = [[{ "w\u00e9\ud83d\ude00" : {"data_offsets": [1, 5], "more": {}, "shape": [2, 1],
      "dtype": "BF16"}, "__metadata__": {"format": "p\nt"}, ]]
    header = header .. entry("e", "F64", "[0,3]", 1, 1) .. "," .. entry("b", "BOOL", "[]", 0, 1)
    local tensors, metadata = load(header .. "}  \n", "\1\xc0\x3f\0\xc0")
    assert.same({ { 1.5 }, { -2 } }, tensors["wé\u{1F600}"]:totable())
    assert.same({ true, { 0, 3 } }, { tensors.b:totable(), tensors.e.shape })
    assert.same({ format = "p\nt" }, metadata)
    assert.same({ {} }, { load '{"__metadata__":null}' })
  end)

  it("refuses sizes that the file cannot hold before it parses a long header", function()
    local long = entry(("n"):rep(1 << 20), "U8", "[3]", 0, 3)
    refuses({ long, "no JSON" }, "ab", "truncated", "claim 3 bytes of 2")
    assert.equal(3, #select(2, next((load("{" .. long .. "}", "abc")))))
  end)

  it("reads past 4 GiB, and only what is asked for", function()
    local gap = 5 << 30
    local header = "{%s,%s}"
    header = header:format(
      entry("far", "U8", "[1]", gap, gap + 1),
      entry("f8", "F8_E4M3", "[5,1073741824]", 0, gap)
    )
    local file = assert(io.open(support.write(path, ("<s8"):pack(header)), "r+b"))
    assert(file:seek("end", gap) and file:write "\7" and file:close())
    assert.equal(7, cuda.safetensors.load(path, { names = { "far" } }).far[1])
    support.fails(function()
      cuda.safetensors.load(path)
    end, '"f8"', "F8_E4M3", "names = ")
  end)

  it("refuses offsets and sizes that do not fit, before it allocates", function()
    local peak, a = cuda.memory().peak, entry("a", "U8", "[2]", 0, 2)
    refuses({ a, entry("b", "U8", "[2]", 1, 3) }, "123", '"b"', 'overlaps that of "a"')
    refuses({ a, entry("b", "U8", "[2]", 3, 5) }, "12345", '"b"', "belong to no tensor")
    refuses({ a }, "123", "claims 2 bytes", "has 3")
    refuses({ entry("a", "F32", "[2]", 0, 4) }, "1234", "needs 8 bytes", "span 4")
    refuses({ entry("a", "U8", "[1099511627776]", 0, 1 << 40) }, "1", "truncated")
    refuses({ entry("a", "U8", "[4294967296,4294967296]", 0, 0) }, "", "needs 18446744073709551616")
    refuses(
      { entry("a", "U8", "[0,9007199254740993]", 0, 9007199254740993) },
      "",
      "9007199254740993"
    )
    refuses({ entry("a", "U8", "[0,4611686018427387904]", 0, 0) }, "", "too large")
    refuses({ entry("a", "U8", "[1,1,1,1,1,1,1,1,1]", 0, 1) }, "1", "9 axes")
    assert.equal(peak, cuda.memory().peak)
  end)

  it("refuses a damaged header", function()
    local a = entry("a", "U8", "[0]", 0, 0)
    refuses({ a, a }, "", 'the key "a" occurs twice')
    refuses({ (a:gsub("{", '{"shape":[],')) }, "", 'the key "shape" occurs twice')
    refuses({ ('"a":{'):rep(300000) }, "", "nested too deeply")
    refuses({ entry("\\ud800", "U8", "[0]", 0, 0) }, "", "half of a surrogate pair")
    refuses({ '"__metadata__":{"step":1}' }, "", "only UTF-8 strings")
    for shape in ('[-1] [1.5] ["1"] [null] [[1]] {"a":1} 1 [1e30]'):gmatch "%S+" do
      refuses({ entry("a", "U8", shape, 0, 1) }, "1", "damaged")
    end
    for _, start in ipairs { "-1", "2", "0.0", "0,0", "18446744073709551616" } do
      refuses({ entry("a", "U8", "[1]", start, 1) }, "1", "data_offsets")
    end
    for text in ('"a":1 "a":{} "a" "a":" }{ "\xff":0 "__metadata__":1'):gmatch "%S+" do
      refuses({ text }, "", "damaged")
    end
  end)

  it("tells other files apart", function()
    for content, cause in pairs {
      ["version https://git-lfs.github.com/spec/v1\n"] = "git lfs pull",
      ["PK\3\4\20\0\0\0"] = "zip archive",
      ["<!DOCTYPE html>"] = "no safetensors file",
      [("<s8"):pack "[]"] = "no safetensors file",
    } do
      support.fails(function()
        cuda.safetensors.load(support.write(path, content))
      end, cause)
    end
  end)
end)

describe("cuda.safetensors.save", function()
  it("writes the widest elements first, after a header padded to 8 bytes", function()
    local tensors = { a = cuda.array({ 1 }, "int8"), b = cuda.array({ { 2 } }, "int16") }
    cuda.safetensors.save(path, tensors, { metadata = { z = '"', y = "" } })
    local header = ('{"__metadata__":{"y":"","z":"\\""},%s,%s}'):format(
      entry("b", "I16", "[1,1]", 0, 2),
      entry("a", "I8", "[1]", 2, 3)
    )
    assert.equal(("<s8"):pack(header .. (" "):rep(-#header % 8)) .. "\2\0\1", support.read(path))
  end)

  it("refuses what the format cannot hold", function()
    for cause, arguments in pairs {
      ["no complex128"] = { { a = cuda.empty(1, "complex128") } },
      ["reserves that name"] = { { __metadata__ = cuda.empty(1) } },
      ["only UTF-8 strings"] = { {}, { metadata = { step = 5 } } },
    } do
      support.fails(function()
        cuda.safetensors.save(path, table.unpack(arguments))
      end, cause)
    end
  end)
end)

describe("the safetensors package, with PyTorch", function()
  it("reads what cudalua writes, and writes what it reads", function()
    local options = { cwd = folder, env = { LD_PRELOAD = false } }
    if not support.shell("python3 -c 'import safetensors'", options).ok then
      return pending "python3 lacks it"
    end
    local tensors = { scalar = cuda.full({}, 3), empty = cuda.empty { 2, 0 } }
    local names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64"
      .. " float16 bfloat16 float32 float64 complex64"
    for dtype in names:gmatch "%S+" do
      tensors[dtype] = cuda.array({ { 0, 1, 2 }, { 3, 4, 5 } }, "int8"):astype(dtype)
    end
    cuda.safetensors.save(path, tensors, { metadata = { note = "é\n" } })
    options.input = ([[
import torch
from safetensors import safe_open
from safetensors.torch import save_file
wanted = {name: torch.arange(6).reshape(2, 3).to(getattr(torch, name)) for name in "%s".split()}
wanted.update(scalar=torch.tensor(3.0), empty=torch.empty(2, 0))
with safe_open("a.safetensors", "pt") as file:
    assert file.metadata() == {"note": "\xe9\n"} and set(file.keys()) == set(wanted)
    for name, b in wanted.items():
        a = file.get_tensor(name)
        assert (a.dtype, a.shape, a.tolist()) == (b.dtype, b.shape, b.tolist()), name
save_file(wanted, "theirs", {"format": "pt"})
]]):format(names)
    local result = support.shell("python3 -", options)
    assert(result.ok, result.err)
    local theirs, metadata = cuda.safetensors.load(folder .. "/theirs")
    assert.same({ format = "pt" }, metadata)
    for name, a in pairs(tensors) do
      local b = theirs[name]
      assert.same({ a.dtype, a.shape, a:tobytes() }, { b.dtype, b.shape, b:tobytes() })
    end
  end)
end)
