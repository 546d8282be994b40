-- Stage 3, types: merges the states of paths that meet, with a phi for each scalar that differs.
--
-- A loop's header is translated before its back edges are known. If a back edge then changes the
-- header's state, the merged state is saved as a hint, and the next pass starts from it.

local Builder = require "cudalua.translate.infer.builder"
local either = require "cudalua.translate.infer.either"
local values = require "cudalua.translate.infer.values"

local merge

-- `m` describes one merge: of the state so far (a) with another (b), from a new edge or a hint.
local function new_phi(m, a)
  local own = a.op == "phi" and a.block == m.block
  local phi = { kind = "scalar", op = "phi", type = a.type, pointee = a.pointee }
  phi.block, phi.site = m.block, m.site
  for edge = 1, m.edges do
    phi[edge] = own and a[edge] or a
  end
  table.insert(m.block.phis, phi)
  m.changed = true
  return phi
end

local function merge_scalars(m, a, b)
  local own = a.op == "phi" and a.block == m.block
  if m.hint and b.site ~= m.site then
    b = a
  end
  if not own and values.same(a, b) then
    return a
  end
  local phi = own and not m.taken[a] and a or new_phi(m, a)
  local type_name = values.join(a.type, b.type)
  m.changed = m.changed or phi.type ~= type_name
  m.taken[phi], phi.type = true, type_name
  if not m.hint then
    phi[m.edges + 1] = b
  end
  return phi
end

local function merge_lists(m, a, b)
  return values.map(a, function(item, i)
    return merge(m, item, b[i])
  end)
end

local function sorted_keys(a, b)
  local keys = {}
  for key in pairs(a.fields) do
    keys[#keys + 1] = type(key) == "string" and key or nil
  end
  for key in pairs(b.fields) do
    keys[#keys + 1] = type(key) == "string" and not a.fields[key] and key or nil
  end
  table.sort(keys)
  for i = 1, a.length do
    keys[#keys + 1] = i
  end
  return keys
end

-- Merges a table of one path with a table of the other. If either is also merged with a third, two
-- variables alias on one path but not on the other. Writes could then be wrong, so the merged
-- tables are frozen.
local function merge_tables(m, a, b)
  local ours, theirs = m.a.heap[a], m.b.heap[b]
  if ours.length ~= theirs.length then
    return nil
  end
  m.partners[a] = m.partners[a] or {}
  if m.partners[a][b] then
    return m.partners[a][b]
  end
  local merged = next(m.partners[a]) and { kind = "table" } or a
  local contents = { fields = {}, length = ours.length, frozen = ours.frozen }
  m.partners[a][b], m.heap[merged] = merged, contents
  m.changed = m.changed or merged ~= a
  local sharers = { m.first_of_a[a], m.first_of_b[b] }
  if theirs.frozen or next(sharers) then
    sharers[3] = contents
    for _, sharer in pairs(sharers) do
      m.changed = m.changed or not sharer.frozen
      sharer.frozen = true
    end
  end
  m.first_of_a[a], m.first_of_b[b] = m.first_of_a[a] or contents, m.first_of_b[b] or contents
  for _, key in ipairs(sorted_keys(ours, theirs)) do
    contents.fields[key] =
      merge(m, ours.fields[key] or values.NIL, theirs.fields[key] or values.NIL)
  end
  return merged
end

-- A merge function for each kind of value. It gives nil if the two values cannot be merged.
local MERGERS = { table = merge_tables }

function MERGERS.scalar(m, a, b)
  return values.join(a.type, b.type) and merge_scalars(m, a, b)
end

MERGERS["nil"] = function(_, a)
  return a
end

function MERGERS.string(_, a, b)
  return a.value == b.value and a or nil
end

MERGERS["function"] = function(m, a, b)
  if a.proto ~= b.proto then
    return nil
  end
  local merged = values.copy(a)
  merged.upvalues = merge_lists(m, a.upvalues, b.upvalues)
  return merged
end

function MERGERS.view(m, a, b)
  if not values.views_agree(a, b) then
    return nil
  end
  m.changed = m.changed or b.wide and not a.wide
  return values.combine_views({ a, b }, function(pair)
    return merge_scalars(m, pair[1], pair[2])
  end)
end

function MERGERS.choice(m, a, b)
  if #a.options ~= #b.options then
    return nil
  end
  local index = merge_scalars(m, a.index, b.index)
  return { kind = "choice", index = index, options = merge_lists(m, a.options, b.options) }
end

local function merge_as_either(m, a, b)
  local ours, theirs = either.parts(a, m.a.heap, b, m.b.heap)
  if not (ours and theirs) then
    return nil
  end
  local value = merge(m, ours.value, theirs.value)
  if value.kind == "conflict" then
    return nil
  end
  m.changed = m.changed or a.kind ~= "either"
  local present = merge_scalars(m, ours.present, theirs.present)
  return either.new(present, value, merge(m, ours.other, theirs.other))
end

function merge(m, a, b)
  local merger = a.kind == b.kind and MERGERS[a.kind]
  if a.kind == "conflict" or a == b and not merger and a.kind ~= "either" then
    return a
  end
  local merged = merger and merger(m, a, b) or merge_as_either(m, a, b)
  if merged then
    return merged
  end
  m.changed = true
  return b.kind == "conflict" and b or values.conflict(a, b)
end

---@class cudalua.translate.Join
---@field site table the same table in every pass, which keeps this join's `hint`
---@field block cudalua.translate.Block
---@field state table?
---@field entered boolean?
local Join = {}
Join.__index = Join

function Join.new(site)
  return setmetatable({ site = site, block = Builder.new_block() }, Join)
end

function Join:absorb(state, is_hint)
  local m = { a = self.state, b = state, hint = is_hint, block = self.block, site = self.site }
  m.edges, m.heap, m.taken = #self.block.predecessors, {}, {}
  m.partners, m.first_of_a, m.first_of_b = {}, {}, {}
  local used, slots = {}, {}
  for slot in pairs(self.state.slots) do
    used[#used + 1] = slot
  end
  table.sort(used)
  for _, slot in ipairs(used) do
    if state.slots[slot] then
      slots[slot] = merge(m, self.state.slots[slot], state.slots[slot])
    else
      m.changed = true
    end
  end
  self.state = { slots = slots, heap = m.heap }
  return m.changed
end

---Ends the builder's current path with a jump to this join, and merges its state.
---@param b cudalua.translate.Builder
function Join:arrive(b)
  if not self.state then
    self.state = b.state
  elseif self:absorb(b.state) and self.entered then
    self.site.hint, b.unstable = self.state, b.place
  end
  b.block.place = b.place
  Builder.link(b.block, self.block)
  b.block = nil
end

---Continues the translation from this join. At least one path must have arrived.
---@param b cudalua.translate.Builder
function Join:enter(b)
  self.entered = true
  if self.site.hint then
    self:absorb(self.site.hint, true)
  end
  b.block, b.state = self.block, Builder.copy_state(self.state)
end

return Join
