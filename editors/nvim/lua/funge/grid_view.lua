-- Draws grid typing's markers: the other branch arm, a protected cell, a cursor below the text.
local server = require("funge.server")

local M = {}

local namespace = vim.api.nvim_create_namespace("funge.grid")
local HIDDEN_CURSOR = "a:FungeHiddenCursor"

---@alias funge.Mark { position: lsp.Position, text: string, group: string }

---@param mark funge.Mark
local function draw_in_text(mark)
  local column, virtual_offset = server.get_byte_column(mark.position)
  local prefix = vim.fn.getline(mark.position.line + 1):sub(1, column)
  local window_column = vim.fn.strdisplaywidth(prefix) + virtual_offset - vim.fn.winsaveview().leftcol
  vim.api.nvim_buf_set_extmark(0, namespace, mark.position.line, 0, {
    virt_text = { { mark.text, mark.group } },
    virt_text_win_col = math.max(0, window_column),
  })
end

---Draws `marks` in virtual lines after the last line. The last mark of a row replaces the others.
---@param marks funge.Mark[]
local function draw_below_text(marks)
  local line_count, left_column = vim.api.nvim_buf_line_count(0), vim.fn.winsaveview().leftcol
  local rows = {}
  for _, mark in ipairs(marks) do
    local index = mark.position.line - line_count + 1
    for row = #rows + 1, index do
      rows[row] = {}
    end
    rows[index] = { { (" "):rep(mark.position.character - left_column) }, { mark.text, mark.group } }
  end
  vim.api.nvim_buf_set_extmark(0, namespace, line_count - 1, 0, { virt_lines = rows })
end

---@param buffer integer
function M.clear_marks(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  vim.opt.guicursor:remove(HIDDEN_CURSOR)
end

---@param result funge.TypeResult
function M.draw_result(result)
  M.clear_marks(0)
  local line_count, cursor, marks = vim.api.nvim_buf_line_count(0), result.position, {}
  if type(result.otherArm) == "table" then
    table.insert(marks, { position = result.otherArm, text = "⇥", group = "FungeOtherArm" })
  end
  if result.isProtected then
    local character = vim.fn.strpart(vim.fn.getline("."), vim.fn.col(".") - 1, 1, true)
    table.insert(marks, { position = cursor, text = character, group = "FungeProtected" })
  elseif cursor.line >= line_count then
    table.insert(marks, { position = cursor, text = " ", group = "FungeGridCursor" })
    vim.opt.guicursor:append(HIDDEN_CURSOR)
    local top_line = math.min(cursor.line + 2 - vim.fn.winheight(0), line_count)
    vim.fn.winrestview({ topline = math.max(vim.fn.line("w0"), top_line) })
  end
  local marks_below = {}
  for _, mark in ipairs(marks) do
    if mark.position.line < line_count then
      draw_in_text(mark)
    else
      table.insert(marks_below, mark)
    end
  end
  draw_below_text(marks_below)
end

return M
