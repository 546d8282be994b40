-- A font of straight strokes, for the text of a PNG.
-- A glyph is a list of lines, and a line a list of points, each of two digits: x, then y upwards.
-- The baseline is at y = 2, small letters reach 6, and capitals 8.

local GLYPHS = [[
! 0804,02  " 0806,2826  # 1218,3238,0444,0646  $ 4717061535443303,2921  % 0248,0807171808,4243333242
& 4215172837260403122244  ' 0806  ( 29171321  ) 09171301  * 2824,0745,0547  + 2723,0545  , 131201
- 0535  . 02  / 0138  : 02,06  ; 131201,16  < 470543  = 0646,0444  > 074503  ? 071838474624,22
@ 46261524445557481807031242  [ 29090121  \ 0831  ] 09292101  ^ 062846  _ 0141  ` 0817
{ 29181605141221  | 0901  } 09181625141201  ~ 05163445  0 120307183847433212  1 072822,0242
2 07183847460242  3 07183847463525,354443321203  4 32380444  5 480806364543321203
6 38180703123243443505  7 084812  8 15060718384746351504031232434435  9 12324347381807061545
A 022842,1434  B 02083847463505,3544433202  C 4738180703123243  D 02082846442202  E 48080242,0535
F 480802,0535  G 47381807031232434525  H 0208,4248,0545  I 0828,0222,1218  J 3833221203
K 0208,4804,1542  L 080242  M 0208346862  N 02084248  O 120307183847433212  P 02083847463505
Q 120307183847433212,2441  R 02083847463505,2542  S 473818070615354443321203  T 0848,2822
U 080312324348  V 082248  W 0812365268  X 0248,0842  Y 082548,2522  Z 08480242  a 1636454212031444
b 08023243453606  c 461605031242  d 48421203051646  e 044445361605031242  f 38281712,0636
g 103041461605031242  h 0802,06364542  i 0206,08  j 161100,18  k 0802,3603,1432  l 080312
m 0206566562,3632  n 0206364542  o 120305163645433212  p 00063645433202  q 40461605031242
r 0206,042636  s 4616051434433202  t 18132232,0636  u 0603124246  v 062246  w 0612355266
x 0246,0642  y 0622,461000  z 06460242  µ 0006,0312324346  ° 1807162718  ± 2824,0646,0242
× 0347,0743  · 05  ² 0819280626  ³ 092918271606  α 4633120305162642
β 0007182837362515,2544433202  δ 4818162635443212030426  ε 4616051434,14031242
θ 120307183847433212,0545  λ 081842,2602  π 0646,1612,3632  ρ 000516364543321203
σ 461605031222333526  τ 0646,262332  φ 2028,120305163645433212  ω 1605031222335262646556,3335
ß 020718283736253544433222  Δ 02284202  Σ 4808250242  Ω 021213040718384744333242
]]

local glyphs = { [" "] = "", ["\u{a0}"] = "" }
for char, lines in GLYPHS:gmatch "(%S+) (%S+)" do
  glyphs[char] = lines
end

local alike = { ["μ"] = "µ", ["−"] = "-", ["–"] = "-", ["—"] = "-", ["’"] = "'" }
for char, other in pairs(alike) do
  glyphs[char] = glyphs[other]
end

-- Each accent, and the letters that have it beside their plain forms.
for accent, letters in pairs {
  [",2839"] = "áaéeóoúu",
  [",2819"] = "àaèeòoùu",
  [",182938"] = "âaêeôoûu",
  [",18,38"] = "äaëeöoüu",
  [",08192839"] = "ãañnõo",
  [",222110"] = "çc",
} do
  for char, plain in letters:gmatch "(..)(.)" do
    glyphs[char] = glyphs[plain] .. accent
  end
end

local BOX = "0208484202"

---The lines of a text, as x from its start and y up from its baseline, in pixels.
---@param text string In UTF-8.
---@param unit number The pixels in one step of a glyph's grid.
---@return number[][] lines
---@return integer width
---@return string? missing A character that the font lacks, and that became a box.
return function(text, unit)
  local lines, left, missing = {}, 0, nil
  for char in text:gmatch(utf8.charpattern) do
    local widest = glyphs[char] == "" and 1 or 0
    missing = missing or not glyphs[char] and char or nil
    for points in (glyphs[char] or BOX):gmatch "%d+" do
      local line = {}
      for x, y in points:gmatch "(.)(.)" do
        widest = math.max(widest, tonumber(x))
        line[#line + 1], line[#line + 2] = left + x * unit, (y - 2) * unit
      end
      lines[#lines + 1] = line
    end
    left = left + math.ceil(widest * unit) + 3
  end
  return lines, left - 3, missing
end
