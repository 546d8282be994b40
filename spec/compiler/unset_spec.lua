-- The warning for a variable that is read before it is set. It is the same on both backends.
local cuda = require "cudalua"
local support = require "spec.support"

local START = [[
#define LOOP for (int i = 0; i < n; i++)
typedef float real;
using index_t = unsigned long;
struct Pair { float a, b; };
struct Zeroed { float a = 0; };
struct Row { float a[2]; };
struct Node { Node *next; };
__device__ void set(float &v) { v = 1; }
__device__ void fill(float *v) { v[0] = v[1] = 1; }
]]

-- Each is the body of a kernel. In a wrong one, the last line reads `v` too early.
local wrong = {
  "int v;\nLOOP v += x[i]; *o = v;",
  "int v;\nfor (int i = 0; i < 4; i++) v += x[i]; *o = v;",
  "float w = 0, v;\nLOOP { v = v * 2 + x[i] + w; } *o = v;",
  "unsigned long long v;\nLOOP if (x[i] > 0) v++; *o = v;",
  "float v;\nLOOP if (x[i] > v) v = x[i]; *o = v;",
  "float v;\nLOOP v = fmaxf(x[i], v); *o = v;",
  "float v;\nLOOP v = x[i] < v ? x[i] : v; *o = v;",
  "float v[2][2];\nLOOP for (int j = 0; j < 2; j++) v[j][1] += x[i]; *o = v[0][1];",
  "float3 v;\nLOOP v.x += x[i]; *o = v.x;",
  "Pair v;\nLOOP v.b -= x[i]; *o = v.b;",
  "real v; if (n > 2) {\nLOOP { if (i == 1) continue; v *= x[i]; } atomicAdd(o, v); }",
  "index_t v; int i = 0;\ndo v ^= i; while (++i < n); *o = v;",
  "float v;\nLOOP { v += x[i]; if (i % 4 == 3) { o[i] = v; v = 0; } }",
  "float v;\nLOOP { o[i] = x[i] - v; v = x[i]; }",
  "float *v;\nLOOP v[i] = x[i];",
  "float *v;\nLOOP *v = x[i];",
  "T v;\nLOOP v += x[i]; *o = v;",
  "int v;\n*o = v;",
}

local right = {
  "int v = 0; LOOP v += x[i]; *o = v;",
  "int v; v = 0; LOOP v += x[i]; *o = v;",
  "float v; LOOP { if (i > 0) o[i] = x[i] - v; v = x[i]; }",
  "float v; LOOP { o[i] = i ? v + 1 : 0; v = x[i]; }",
  "float v; LOOP v = i == 0 ? x[i] : v + x[i]; *o = v;",
  "float v; LOOP if (i == 0 || x[i] > v) v = x[i]; *o = v;",
  "float v; LOOP { for (int j = 0; j < i; j++) o[j] += v; v = x[i]; }",
  "float v; set(v); LOOP v += x[i]; *o = v;",
  "float v; fill(&v); LOOP v += x[i]; *o = v;",
  "float v[2]; fill(v); LOOP v[1] += x[i]; *o = v[1];",
  "float v[4]; *(float4 *)v = *(float4 *)x; LOOP v[1] += x[i]; *o = v[1];",
  "float v; float &r = v; r = 0; LOOP v += x[i]; *o = v;",
  "float v; LOOP { auto add = [&] { v += 1; }; v = 0; add(); o[i] = v; }",
  'float v; asm("mov.f32 %0, 0f00000000;" : "=f"(v)); LOOP v += x[i]; *o = v;',
  "float v; if (n) v = 1; else v = 2; LOOP v += x[i]; *o = v;",
  "float v; LOOP { float v = 0; v += x[i]; o[i] = v; } v = 1; *o = v;",
  "__shared__ float v; LOOP v += x[i]; *o = v;",
  "Row v; LOOP { fill(v.a + 0); o[i] = v.a[1]; }",
  "Zeroed v; LOOP v.a += x[i]; *o = v.a;",
  "Node *v; for (Node *at = (Node *)x; at; at = v) { v = at->next; ++*o; }",
  "float *v; v = (float *)malloc(n * sizeof(*v)); LOOP v[i] = 0;",
  "struct S { float v; __device__ void add() { v += 1; } }; S s{}; s.add(); *o = s.v;",
  "Pair p{}; float v; LOOP p.a += 1; v = p.a; *o = v;",
}

local function kernel(number, body)
  return ("template <class T> __device__ void f%d(float *o, float *x, int n) { %s }\n"):format(
    number,
    body
  ) .. ("__global__ void k%d(float *o, float *x, int n) { f%d<float>(o, x, n); }\n"):format(
    number,
    number
  )
end

-- The lines that are warned of, and the last line of each body.
local function compile(bodies, options)
  local source, last_lines = START, {}
  for i, body in ipairs(bodies) do
    source = source .. kernel(i, body)
    last_lines[i] = select(2, source:gsub("\n", "")) - 1
  end
  local log = cuda.load(support.write(support.folder() .. "/unset.cu", source), options).log
  local lines = {}
  for line in log:gmatch 'unset.cu:(%d+): warning[^\n]* "v" is used before its value is set' do
    lines[#lines + 1] = tonumber(line)
  end
  table.sort(lines)
  return lines, last_lines
end

describe("a variable that is read before it is set", function()
  it("gets one warning in the log, with its line", function()
    local lines, expected = compile(wrong)
    assert.same(expected, lines)
  end)

  it("is not seen in right code", function()
    assert.same({}, (compile(right)))
  end)

  it("gets no warning where warnings are turned off", function()
    assert.same({}, (compile({ wrong[1] }, { flags = { "-w" } })))
  end)

  it("is placed in the Lua file that holds the source, also from the cache", function()
    for _ = 1, 2 do
      local line = debug.getinfo(1, "l").currentline
      local module = cuda.compile [=[
__global__ void total(int *o, const int *x, int n) {
  int sum;
  for (int i = 0; i < n; i++) sum += x[i];
  *o = sum;
}]=]
      support.contains(module.log, ("unset_spec.lua:%d: warning"):format(line + 4), '"sum"')
    end
  end)
end)
