local M = {}

local FILETYPES = {
  b93 = "befunge",
  bf93 = "befunge",
  befunge = "befunge",
  bef = "befunge",
  be = "befunge",
  b98 = "befunge98",
  bf98 = "befunge98",
  u98 = "befunge98",
  uf = "befunge98",
  t98 = "befunge98",
}
local MAX_SCANNED_LINES = 200

---Brainfuck consists mostly of `+-<>[]`, whereas Befunge also needs other punctuation.
---@param text string
---@return boolean
local function is_brainfuck(text)
  ---@param pattern string
  ---@return integer
  local function count_matches(pattern)
    return select(2, text:gsub(pattern, ""))
  end
  local brainfuck_count, befunge_count = count_matches("[-+<>%[%]]"), count_matches('[@_|^#$:\\"`*&~]')
  local has_loop = text:find("%[.*%]") ~= nil
  return has_loop and brainfuck_count > 3 * befunge_count or befunge_count == 0 and text:find("+++", 1, true) ~= nil
end

---@param extension string
---@return string
local function build_extension_pattern(extension)
  return ".*%." .. extension:gsub("%a", function(letter)
    return "[" .. letter .. letter:upper() .. "]"
  end)
end

---@return vim.filetype.mapping
function M.build_patterns()
  local patterns = {}
  for extension, filetype in pairs(FILETYPES) do
    patterns[build_extension_pattern(extension)] = filetype
  end
  patterns[build_extension_pattern("bf")] = function(_, buffer)
    local lines = buffer and buffer >= 0 and vim.api.nvim_buf_get_lines(buffer, 0, MAX_SCANNED_LINES, false) or {}
    return not is_brainfuck(table.concat(lines, "\n")) and "befunge" or nil
  end
  return patterns
end

return M
