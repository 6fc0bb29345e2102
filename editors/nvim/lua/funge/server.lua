-- Requests to the language server, and position conversions. docs/editors.md describes the requests.
local M = {}

---CTRL-C interrupts either wait.
local START_TIMEOUT_MS, REQUEST_TIMEOUT_MS = 10000, 60000

---@return vim.lsp.Client?
function M.get_client()
  return vim.lsp.get_clients({ bufnr = 0, name = "funge" })[1]
end

---@param message string
function M.show_warning(message)
  vim.notify("funge: " .. message, vim.log.levels.WARN)
end

---Sends a request for the current buffer synchronously, so that keys are handled in order.
---@param method string
---@param params table
---@return table?
function M.send_request(method, params)
  vim.wait(START_TIMEOUT_MS, M.get_client, 10)
  local client = M.get_client()
  if not client then
    return M.show_warning("the language server is not running; see :checkhealth funge")
  end
  params.textDocument = vim.lsp.util.make_text_document_params()
  local response, reason = client:request_sync(method, params, REQUEST_TIMEOUT_MS, vim.api.nvim_get_current_buf())
  if not response or response.err then
    return M.show_warning(response and response.err.message or reason or "the language server has stopped")
  end
  return response.result
end

---@param edits lsp.TextEdit[]
function M.apply_edits(edits)
  vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), "utf-16")
end

---The position of a mark or the cursor, which may lie past the end of its line.
---@param mark string As for getpos().
---@return lsp.Position
function M.get_position(mark)
  local _, line, column, virtual_offset = unpack(vim.fn.getpos(mark))
  local prefix = vim.fn.getline(line):sub(1, column - 1)
  return { line = line - 1, character = vim.str_utfindex(prefix, "utf-16") + virtual_offset }
end

---@param position lsp.Position
---@return integer column A 0-based byte offset.
---@return integer virtual_offset The number of cells past the end of the line.
function M.get_byte_column(position)
  local line = vim.fn.getline(position.line + 1)
  local virtual_offset = math.max(0, position.character - vim.str_utfindex(line, "utf-16"))
  return vim.str_byteindex(line, "utf-16", position.character, false), virtual_offset
end

---@param position lsp.Position
function M.move_cursor(position)
  local column, virtual_offset = M.get_byte_column(position)
  vim.fn.cursor(position.line + 1, column + 1, virtual_offset)
end

return M
