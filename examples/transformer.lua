-- One block of a GPT in bfloat16: causal attention with several heads, then a perceptron. Its
-- weights come from a safetensors file, laid out as PyTorch's, which the example writes first.
local cuda = require "cudalua"

local tokens, width, heads = 6, 16, 2
local depth = width // heads

cuda.random.seed(1)
local made = {}
for _, layer in ipairs { { "qkv", 3, 1 }, { "proj", 1, 1 }, { "up", 4, 1 }, { "down", 1, 4 } } do
  local name, outputs, inputs = layer[1], layer[2] * width, layer[3] * width
  local weight = cuda.random.normal { outputs, inputs } / math.sqrt(inputs)
  made[name .. ".weight"] = weight:astype "bfloat16"
  made[name .. ".bias"] = (cuda.random.normal(outputs) / 10):astype "bfloat16"
end
cuda.safetensors.save("block.safetensors", made, { metadata = { format = "pt" } })

local weights = cuda.safetensors.load "block.safetensors"
local keep = { keepdims = true }

local function linear(name, x)
  return x:matmul(weights[name .. ".weight"]:transpose()) + weights[name .. ".bias"]
end

local function normalise(x)
  return (x - x:mean(-1, keep)) * (x:var(-1, keep) + 1e-5):rsqrt()
end

local function attention(x)
  local qkv = linear("qkv", x):reshape { tokens, 3, heads, depth }
  local q, k, v = table.unpack(qkv:transpose({ 2, 3, 1, 4 }):unstack())
  local scores = q:matmul(k:transpose { 1, 3, 2 }) / math.sqrt(depth)
  scores = cuda.where(cuda.ones({ tokens, tokens }, "bool"):tril(), scores, -math.huge)
  local e = (scores - scores:max(-1, keep)):exp()
  local mixed = (e / e:sum(-1, keep)):matmul(v)
  return linear("proj", mixed:transpose({ 2, 1, 3 }):reshape { tokens, width })
end

local function block(x)
  x = x + attention(normalise(x))
  local h = linear("up", normalise(x))
  return x + linear("down", h / (1 + (-h):exp())) -- SiLU
end

local input = cuda.random.normal({ tokens, width }, "bfloat16")
local output = block(input)

-- The same in plain Lua and double precision, one token at a time, from the arrays that were saved.
local function plain_linear(name, x)
  local y = made[name .. ".bias"]:totable()
  for i, row in ipairs(made[name .. ".weight"]:totable()) do
    for j, weight in ipairs(row) do
      y[i] = y[i] + weight * x[j]
    end
  end
  return y
end

local function plain_normalise(x)
  local mean, square, y = 0, 0, {}
  for _, value in ipairs(x) do
    mean, square = mean + value / #x, square + value ^ 2 / #x
  end
  for i, value in ipairs(x) do
    y[i] = (value - mean) / math.sqrt(square - mean ^ 2 + 1e-5)
  end
  return y
end

-- What the last of these tokens takes from them all. Each has its query, key and value in a row.
local function plain_attention(seen)
  local mixed = {}
  for i = 1, width do
    local head, total, sum = (i - 1) // depth * depth, 0, 0
    for _, token in ipairs(seen) do
      local score = 0
      for j = head + 1, head + depth do
        score = score + seen[#seen][j] * token[width + j] / math.sqrt(depth)
      end
      total, sum = total + math.exp(score), sum + math.exp(score) * token[2 * width + i]
    end
    mixed[i] = sum / total
  end
  return plain_linear("proj", mixed)
end

local qkv, worst = {}, 0
for t, x in ipairs(input:totable()) do
  qkv[t] = plain_linear("qkv", plain_normalise(x))
  for i, value in ipairs(plain_attention(qkv)) do
    x[i] = x[i] + value
  end
  local h = plain_linear("up", plain_normalise(x))
  for i, value in ipairs(h) do
    h[i] = value / (1 + math.exp(-value))
  end
  for i, value in ipairs(plain_linear("down", h)) do
    local miss = math.abs(output[t][i] - (x[i] + value))
    assert(miss < 0.08, "the block differs from plain Lua by more than bfloat16's rounding")
    worst = math.max(worst, miss)
  end
end
assert(output.dtype == "bfloat16")
print(("%d tokens of width %d in bfloat16, within %.3f of plain Lua"):format(tokens, width, worst))
