-- Draws each thread's instruction pointer and the rewritten cells as overlays on the text.
local M = {}

local namespace = vim.api.nvim_create_namespace("funge.state")
local THREAD_COLOURS = {
  { "#ffcc00", 11 },
  { "#7ee787", 10 },
  { "#6cd4ff", 14 },
  { "#d2a8ff", 13 },
  { "#ffa657", 208 },
  { "#ff9eb5", 218 },
}
for index, colour in ipairs(THREAD_COLOURS) do
  local options = { default = true, fg = "Black", bg = colour[1], ctermfg = 0, ctermbg = colour[2] }
  vim.api.nvim_set_hl(0, "FungePointer" .. index, options)
end
vim.api.nvim_set_hl(0, "FungeRewritten", { default = true, link = "DiffText" })

---@class funge.Cell
---@field line integer? 1-based, like `column`, which counts UTF-16 code units.
---@field column integer?
---@field text string
---@field threadId integer?

function M.clear()
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

---@param buffer integer
---@param line integer
---@param chunks table<integer, [string, string]> The text and highlight for each column.
local function draw_line(buffer, line, chunks)
  local text = vim.api.nvim_buf_get_lines(buffer, line - 1, line, false)[1]
  if not text then
    return
  end
  local drawn_width, trailing_chunks = vim.str_utfindex(text, "utf-16"), {}
  for column, chunk in vim.spairs(chunks) do
    if column > drawn_width then
      vim.list_extend(trailing_chunks, { { (" "):rep(column - drawn_width - 1) }, chunk })
      drawn_width = column
    else
      local byte_offset = vim.str_byteindex(text, "utf-16", column - 1)
      local options = { virt_text = { chunk }, virt_text_pos = "overlay", virt_text_hide = true }
      vim.api.nvim_buf_set_extmark(buffer, namespace, line - 1, byte_offset, options)
    end
  end
  if #trailing_chunks > 0 then
    local options = { virt_text = trailing_chunks, virt_text_pos = "inline" }
    vim.api.nvim_buf_set_extmark(buffer, namespace, line - 1, #text, options)
  end
end

---@param state { path: string, pointers: funge.Cell[], cells: funge.Cell[] } The body of `funge/state`.
function M.show(state)
  M.clear()
  local buffer, lines = vim.fn.bufadd(state.path), {}
  vim.fn.bufload(buffer)
  ---@param cell funge.Cell
  ---@param group string
  local function add_cell(cell, group)
    if type(cell.line) == "number" then
      lines[cell.line] = lines[cell.line] or {}
      lines[cell.line][cell.column] = { cell.text, group }
    end
  end
  for _, cell in ipairs(state.cells) do
    add_cell(cell, "FungeRewritten")
  end
  -- The first thread executes the next step, so it is drawn last, on top.
  for pointer in vim.iter(state.pointers):rev() do
    add_cell(pointer, "FungePointer" .. (pointer.threadId - 1) % #THREAD_COLOURS + 1)
  end
  for line, chunks in pairs(lines) do
    draw_line(buffer, line, chunks)
  end

  -- nvim-dap does not move the cursor to column 1, or while the program waits for input.
  local next_pointer = state.pointers[1]
  if type(next_pointer.line) == "number" and next_pointer.line <= vim.api.nvim_buf_line_count(buffer) then
    for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
      vim.api.nvim_win_set_cursor(window, { next_pointer.line, next_pointer.column - 1 })
      -- Neovim fires CursorMoved only in the current window, which may be the REPL's.
      vim.api.nvim_win_call(window, function()
        vim.api.nvim_exec_autocmds("CursorMoved", { buffer = buffer })
      end)
    end
  end
end

return M
