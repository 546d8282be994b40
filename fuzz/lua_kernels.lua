-- Mutates the words of Lua functions. Each one that Lua loads must be refused at its line, or else
-- give CUDA C++ that compiles.
--   lua5.4 fuzz/lua_kernels.lua SECONDS [SEED]
local cuda = require "cudalua"

local seconds, seed = tonumber(arg[1]) or 10, tonumber(arg[2]) or 1
math.randomseed(seed)
local random = math.random

local STATEMENTS = [[
local i = cuda.index ( ) ; x [ i ] = x [ i ] * k + n
local r , c = 1 , 2 ; m [ r ] [ c ] = m [ r + 1 ] [ c - 1 ] // # m [ 1 ] % m.shape [ 2 ]
for j = 1 , # x , n do if x [ j ] > k then break end ; v = v + x [ j ] end
for j , row in ipairs ( m ) do for _ , e in ipairs ( row ) do v = v ~ e << j end end
while v < n and not flag do v = v * 2 ; t , u = u , t end
repeat local q = p [ v ] ; q.mass = q.pos.x + q.ids [ 1 ] ; v = v - 1 until v < 1 or q.mass > 0
p [ n ] = { mass = k , pos = { 1 , 2 , v } , ids = t } ; p [ 1 ] = p [ 2 ]
t [ n ] = u [ v ] ; u = flag and t or u ; t.name = { t , x }
local a = flag and x or half ; a [ 1 ] = a.size + list [ n ] + record.scale
local s = cuda.shared ( { 4 , 8 } , x.dtype ) ; s [ n ] [ v ] = k ; cuda.syncthreads ( )
v = cuda.warp.sum ( v ) + cuda.warp.shuffle ( k , n ) + cuda.warp.ballot ( flag )
v = cuda.atomic.add ( m , 1 , n , v ) + cuda.atomic.max ( x , 1 , k ) + cuda.atomic.cas ( list , 1 , 2 , 3 )
local function f ( a , ... ) v = v + 1 ; if a then return ... end ; return nil , a end ; x [ 1 ] , w = f ( flag , k , n )
w = v > 1 and v or nil ; if w then x [ w ] = select ( "#" , w , w ) else w = false end
local best ; for j = 1 , n do if not best or best.mass < k then best = flag and p [ j ] or nil end end ; p [ 1 ] , p [ 2 ] = p [ 2 ] , best
for j = 1 , n do if x [ j ] > 0 then w = { x [ j ] , t , row = m [ j ] } end end ; v = w and w.row [ 1 ] or # w
do :: again :: v = v + 1 ; if v % 3 == 0 then goto again end end
x [ 1 ] = math.floor ( k ) + math.max ( v , k , 1 ) + math.random ( n ) + cuda.tanh ( half [ 1 ] )
print ( "v" , v , flag , w ) ; assert ( v ~= k , "same" )
x [ 2 ] = image ( k , v ) + cuda.int8 ( k ) + cuda.threadIdx.x ; bits [ 1 ] = v == n
local a , b = math.modf ( x [ n ] ) ; w = math.tointeger ( b ) ; v = table.unpack ( t )
local C = { } ; C.__index = C ; C.__add = function ( a , b ) return setmetatable ( { a [ 1 ] + b } , C ) end ; w = setmetatable ( t , C ) + v + k ; v = # w
local function g ( a , d ) if d < 1 then return a end ; v = v + 1 ; return { g ( a , d - 1 ) [ 1 ] + k , d } end ; t = g ( u , n )
local function h ( d ) local q = p [ d ] ; if d > n then return w end ; x [ d ] = q.mass ; w = h ( d + 1 ) ; return h ( d * 2 ) end ; h ( v )
for _ , s in ipairs ( scene ) do if s.kind == "lamp" or s.size > v then w = s end end ; v = w and w.shade ( w.size ) or # scene
w = scene [ n ] ; print ( w.kind .. v , ( "%d %s" ) : format ( n , w.extra ) ) ; u [ w.kind ] = w == scene [ 1 ]
w = { } ; for j = 1 , 3 do if x [ j ] > k then w [ # w + 1 ] = { j , t } end end ; t = table.remove ( w ) or u
local old = m [ n ] ; m [ v ] = { 1 , n , v } ; v = old [ 1 ] ; error ( "at " .. v .. tostring ( flag ) )
if flag then return elseif bits [ 2 ] then error "no" else u = { v , { k } } end]]

local statements, words =
  {}, { "1e308", "0.5", "0", "-1", "math.mininteger", "nil", "true", "{ }", "^", "/", ">>", "cuda" }
for line in STATEMENTS:gmatch "[^\n]+" do
  statements[#statements + 1] = line
  for word in line:gmatch "%S+" do
    words[#words + 1] = word:find "^[%w#]" and word or nil
  end
end

local function pick(list)
  return list[random(#list)]
end

local function make_statements(depth)
  local parts = {}
  for i = 1, random(3) do
    local opening = pick { "do", "if flag then", "for j = 1, n do", "while x[1] > v do" }
    local inner = depth > 0 and random(3) == 1 and make_statements(depth - 1)
    parts[i] = ("%s %s end"):format(inner and opening or "do", inner or pick(statements))
  end
  return table.concat(parts, "\n")
end

local FRAME =
  [[local cuda = ... return function(x, m, p, half, bits, image, k, n, flag, list, record, scene)
local v, w, t, u = 1, nil, { 1, 2 }, { k, n }
%s
x[1], x[2] = v, t[1] end]]

local function make_source()
  local body = make_statements(2)
  local rate = random(0, 2) / select(2, body:gsub("%S+", ""))
  return FRAME:format((body:gsub("%S+", function()
    return random() < rate and pick(words) or nil
  end)))
end

local Body = cuda.struct { { "pos", "float3" }, { "ids", "int", 2 }, { "mass", "double" } }
local arguments = {
  cuda.ones(4),
  cuda.ones({ 2, 2 }, "int32"):transpose(),
  cuda.zeros(2, Body),
  cuda.ones(2, "float16"),
  cuda.zeros(2, "bool"),
  cuda.texture(cuda.ones { 2, 2 }),
  0.5,
  2,
  true,
  { 1, 2, 3 },
  { scale = 2 },
  {
    { kind = "lamp", size = 1, shade = math.abs },
    { kind = "wall", size = 0.5, shade = math.floor, extra = true },
  },
}

local function try(chunk)
  local kernel = cuda.kernel(chunk(cuda))
  local translated, result = pcall(kernel.source, kernel, table.unpack(arguments))
  if translated then
    cuda.compile(result):free()
  else
    assert(result:find ": mutant:%d+: " and not result:find "cudalua/", result)
  end
  return translated
end

cuda.configure { cache = false }
local functions, compiled, start = 0, 0, os.time()
while os.time() - start < seconds do
  local source = make_source()
  local chunk = load(source, "=mutant", "t", setmetatable({}, { __index = _G }))
  if chunk then
    local ok, result = pcall(try, chunk)
    assert(ok, ("%s\non function %d of seed %d:\n%s"):format(result, functions + 1, seed, source))
    functions, compiled = functions + 1, compiled + (result and 1 or 0)
  end
end
print(("%d functions, of which %d compiled; seed %d"):format(functions, compiled, seed))
