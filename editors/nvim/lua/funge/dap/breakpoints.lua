-- nvim-dap sets breakpoints only on lines. These are on cells, instructions and names.
local M = {}

local namespace = vim.api.nvim_create_namespace("funge.breakpoints")
vim.api.nvim_set_hl(0, "FungeBreakpoint", { default = true, fg = "White", bg = "Red", ctermfg = 15, ctermbg = 1 })

---@type table<string, true>
local named_breakpoints = {}

---@param session table
function M.send(session)
  local names = vim.tbl_keys(named_breakpoints)
  local buffer = vim.fn.bufadd(session.config.program)
  local cell_marks = vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_extmarks(buffer, namespace, 0, -1, {})
  for _, mark in ipairs(cell_marks or {}) do
    local _, row, byte_offset = unpack(mark)
    local line = vim.api.nvim_buf_get_lines(buffer, row, row + 1, false)[1] or ""
    table.insert(names, ("%d:%d"):format(row + 1, vim.str_utfindex(line, "utf-16", byte_offset, false) + 1))
  end
  local breakpoints = vim.tbl_map(function(name)
    return { name = name }
  end, names)
  session:request("setFunctionBreakpoints", { breakpoints = breakpoints }, function(_, response)
    for index, status in ipairs(response and response.breakpoints or {}) do
      if status.message then
        vim.notify(("Breakpoint %s: %s"):format(names[index], status.message), vim.log.levels.WARN)
      end
    end
  end)
end

local function toggle_at_cursor()
  local line, byte_offset = unpack(vim.api.nvim_win_get_cursor(0))
  local cell = { line - 1, byte_offset }
  local existing_mark = vim.api.nvim_buf_get_extmarks(0, namespace, cell, cell, {})[1]
  if existing_mark then
    vim.api.nvim_buf_del_extmark(0, namespace, existing_mark[1])
  elseif vim.fn.virtcol(".") >= vim.fn.virtcol("$") then
    vim.notify("Cannot set a breakpoint past the end of the line", vim.log.levels.WARN)
  else
    local options = { end_col = byte_offset + 1, hl_group = "FungeBreakpoint" }
    vim.api.nvim_buf_set_extmark(0, namespace, line - 1, byte_offset, options)
  end
end

---@param name string An instruction or a name; if empty, the cell under the cursor.
function M.toggle(name)
  if name == "" then
    toggle_at_cursor()
  else
    named_breakpoints[name] = not named_breakpoints[name] or nil
    vim.notify(("Breakpoint on %s %s"):format(name, named_breakpoints[name] and "set" or "removed"))
  end
  local session = require("dap").session()
  if session and session.config.type == "funge" then
    M.send(session)
  end
end

return M
