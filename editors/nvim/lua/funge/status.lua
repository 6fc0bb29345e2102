-- The status line: the cell under the cursor, the dialect, and the percentage of unchecked code.
local server = require("funge.server")

local M = {}

---Requests `funge/cursor` for the current buffer asynchronously, and updates `b:funge_status`.
function M.refresh()
  local client, buffer = server.get_client(), vim.api.nvim_get_current_buf()
  if not client then
    return
  end
  local params = { textDocument = vim.lsp.util.make_text_document_params(), position = require("funge.grid").get_cursor() }
  client:request("funge/cursor", params, function(_, cursor)
    if cursor and vim.api.nvim_buf_is_valid(buffer) then
      local parts = { "dialect " .. cursor.dialect }
      if type(cursor.cell) == "string" then
        table.insert(parts, 1, cursor.cell)
      end
      if type(cursor.unchecked) == "table" then
        table.insert(parts, ("%d%% not checked"):format(cursor.unchecked.percent))
      end
      vim.b[buffer].funge_status = table.concat(parts, "  ")
      vim.cmd.redrawstatus()
    end
  end, buffer)
end

---@return string
function M.text()
  return (vim.b.funge_grid and ("Grid: %s  "):format(vim.b.funge_grid) or "") .. (vim.b.funge_status or "")
end

return M
