local M = {}

---@class funge.Options
---@field path string The path of the funge executable.
---@field highlight_path boolean Highlight the path under the cursor.
---@field keys boolean Define the keys that `:help funge-keys` lists.

---The defaults, overridden by `vim.g.funge`.
---@return funge.Options
function M.get_options()
  return vim.tbl_extend("force", { path = "funge", highlight_path = true, keys = true }, vim.g.funge or {})
end

---Saves the buffer and runs it in a terminal below.
---@param flags string[] For `funge run`.
function M.run_buffer(flags)
  vim.cmd.update()
  local command = vim.list_extend({ M.get_options().path, "run" }, flags)
  local server = require("funge.server")
  local cursor = server.get_client() and server.send_request("funge/cursor", { position = server.get_position(".") })
  if cursor and type(cursor.chosenDialect) == "string" and not table.concat(flags):find("--dialect", 1, true) then
    vim.list_extend(command, { "--dialect", cursor.chosenDialect })
  end
  vim.list_extend(command, { "--", vim.api.nvim_buf_get_name(0) })
  vim.cmd("botright 12new")
  vim.fn.jobstart(command, { term = true })
  vim.cmd.startinsert()
end

return M
