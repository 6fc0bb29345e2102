-- Cutting and pasting a rectangle without moving any other cell.
local grid = require("funge.grid")
local server = require("funge.server")

local M = {}

---The rectangle whose opposite corners are two marks, both included.
---@param start_mark string
---@param end_mark string
---@return lsp.Range
function M.get_marked_rectangle(start_mark, end_mark)
  local first, second = server.get_position(start_mark), server.get_position(end_mark)
  return {
    start = { line = math.min(first.line, second.line), character = math.min(first.character, second.character) },
    ["end"] = { line = math.max(first.line, second.line), character = math.max(first.character, second.character) + 1 },
  }
end

---Leaves Visual mode, and returns the rectangle that was selected.
---@return lsp.Range
function M.take_selection()
  local range = M.get_marked_rectangle("v", ".")
  if vim.fn.mode() == "V" or vim.fn.getcurpos()[5] == vim.v.maxcol then
    local lines = vim.fn.getline(range.start.line + 1, range["end"].line + 1)
    range.start.character = vim.fn.mode() == "V" and 0 or range.start.character
    range["end"].character = vim.fn.max(vim.tbl_map(vim.fn.strutf16len, lines))
  end
  vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  return range
end

---Copies the selected rectangle into a register, and replaces it with blanks.
function M.cut_selection()
  local register = vim.v.register
  local range = M.take_selection()
  grid.sync_text()
  local result = server.send_request("funge/rectangle", { action = "cut", range = range })
  if result then
    vim.fn.setreg(register, vim.split(result.text, "\n"), "b")
    server.apply_edits(result.edits)
    grid.sync_text("accept")
    server.move_cursor(range.start)
  end
end

---Overwrites the rectangle whose top left is the cursor with the register's text.
function M.paste_register()
  local text = vim.fn.getreg(vim.v.register)
  if grid.is_active() then
    return grid.press_key({ key = "paste", text = text })
  end
  local range = M.get_marked_rectangle(".", ".")
  local result = server.send_request("funge/rectangle", { action = "paste", range = range, text = text })
  if result then
    server.apply_edits(result.edits)
    server.move_cursor(range.start)
  end
end

return M
