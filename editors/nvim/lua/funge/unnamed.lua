-- Neovim gives every unnamed buffer the URI `file://`, and cannot map it back to the buffer.
local M = {}

---@return integer? buffer The one unnamed buffer that is attached to the server.
local function find_attached_buffer()
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buffer)
    return vim.api.nvim_buf_get_name(buffer) == "" and vim.lsp.get_clients({ bufnr = buffer, name = "funge" })[1] ~= nil
  end)
end

---A second unnamed buffer is not attached, because the server would mix the edits of the two.
---@param buffer integer
---@param start_server fun(root_directory: string?)
function M.attach_unless_ambiguous(buffer, start_server)
  if vim.api.nvim_buf_get_name(buffer) ~= "" or (find_attached_buffer() or buffer) == buffer then
    start_server()
  end
end

---@type lsp.Handler
function M.publish_diagnostics(response_error, params, context)
  if params.uri ~= "file://" then
    return vim.lsp.diagnostic.on_publish_diagnostics(response_error, params, context)
  end
  local buffer = find_attached_buffer()
  if not buffer then
    return
  end
  local function get_column(position)
    return vim.str_byteindex(vim.fn.getbufoneline(buffer, position.line + 1), "utf-16", position.character, false)
  end
  local diagnostics = vim.tbl_map(function(diagnostic)
    local range = diagnostic.range
    return {
      lnum = range.start.line,
      col = get_column(range.start),
      end_lnum = range["end"].line,
      end_col = get_column(range["end"]),
      severity = diagnostic.severity,
      message = diagnostic.message,
      source = diagnostic.source,
      code = diagnostic.code,
      _tags = diagnostic.tags and { unnecessary = true },
      user_data = { lsp = diagnostic },
    }
  end, params.diagnostics)
  vim.diagnostic.set(vim.lsp.diagnostic.get_namespace(context.client_id), buffer, diagnostics)
end

return M
