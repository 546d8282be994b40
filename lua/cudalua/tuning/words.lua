-- Figures and places, as reports write them.
local core = require "cudalua.core"

local words = {}

---Makes a table, and those in it, print as their content.
---@generic T
---@param value T
---@return T
function words.printable(value)
  if type(value) == "table" and not getmetatable(value) then
    for _, field in pairs(core.trial.printable(value)) do
      words.printable(field)
    end
  end
  return value
end

---Three significant digits, with no exponent and no needless zeros.
---@param value number
---@return string
function words.number(value)
  local decimals = value >= 100 and 0 or value >= 10 and 1 or 2
  local text = ("%." .. decimals .. "f"):format(value)
  return decimals > 0 and text:gsub("%p?0+$", "") or text
end

---@param value number
---@return string
function words.count(value)
  local power = value < 1e5 and 0 or math.min(4, math.floor(math.log(value, 1000)))
  return words.number(value / 1000 ^ power) .. ("kMGT"):sub(power, power)
end

---@param seconds number
---@return string
function words.duration(seconds)
  local power = seconds >= 1 and 0 or seconds >= 1e-3 and 1 or 2
  return words.number(seconds * 1000 ^ power) .. ({ " s", " ms", " us" })[power + 1]
end

---@param share number
---@return string
function words.percent(share)
  return ("%.0f%%"):format(100 * share)
end

---@param count number
---@param noun string
---@return string
function words.counted(count, noun)
  local text = words.count(count)
  return ("%s %s%s"):format(text, noun, text == "1" and "" or "s")
end

---"32 x 8", for `{32, 8, 1}`.
---@param sizes integer[]
---@return string
function words.sizes(sizes)
  local last = #sizes
  while last > 1 and sizes[last] == 1 do
    last = last - 1
  end
  return table.concat(sizes, " x ", 1, last)
end

---"line 9", with the file where that is not the kernel's own.
---@param at { file: string, line: integer }
---@param own string?
---@return string
function words.place(at, own)
  return at.line == 0 and "code with no line"
    or ("line %d%s"):format(at.line, at.file == own and "" or " of " .. at.file)
end

---Lays rows out in columns, aligned to the right but for the last.
---@param rows string[][]
---@return string
function words.columns(rows)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i = 1, #row - 1 do
      widths[i] = math.max(widths[i] or 0, #row[i])
    end
  end
  for number, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      cells[i] = (" "):rep(i < #row and widths[i] - #cell or 0) .. cell
    end
    lines[number] = table.concat(cells, "  "):gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

return words
