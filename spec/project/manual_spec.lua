local support = require "spec.support"

local pages = support.shell("ls README.md docs/*.md").out

local function line_of(text, position)
  return select(2, text:sub(1, position):gsub("\n", "")) + 1
end

-- A block marked `output` right after a snippet holds lines that the snippet must print.
local function check_snippet(source, expected)
  local result = support.run(source, { bare = true, cwd = support.folder() })
  assert(result.ok and not result.err:find "cudalua: warning", result.err)
  for line in (expected or ""):gmatch "[^\n]+" do
    support.contains(result.out, line)
  end
end

describe("the manual", function()
  for page in pages:gmatch "[^\n]+" do
    local text = support.read(page)

    for start, source, after in text:gmatch "()```lua\n(.-)```()" do
      it(("has a working snippet at %s:%d"):format(page, line_of(text, start)), function()
        check_snippet(source, text:match("^%s*```output\n(.-)```", after))
      end)
    end

    it("has no broken link in " .. page, function()
      local prose = text:gsub("```.-```", ""):gsub("`[^`\n]*`", "")
      for target in prose:gmatch "%]%(([^):#]+)[#)]" do
        local file <close> = io.open((page:match "^.*/" or "") .. target)
        assert(file, "there is no " .. target)
      end
    end)
  end
end)
