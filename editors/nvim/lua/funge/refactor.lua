-- Commands for the server's refactorings. The server applies the edits, or displays the error.
local rectangle = require("funge.rectangle")
local server = require("funge.server")

local M = {}

local namespace = vim.api.nvim_create_namespace("funge.refactor")
---@type table<string, integer[]>
local MOVE_DELTAS = { h = { -1, 0 }, l = { 1, 0 }, k = { 0, -1 }, j = { 0, 1 } }
for key, motion_key in pairs({ ["<Left>"] = "h", ["<Right>"] = "l", ["<Up>"] = "k", ["<Down>"] = "j" }) do
  MOVE_DELTAS[vim.keycode(key)] = MOVE_DELTAS[motion_key]
end

---@param params { action: string, range: lsp.Range, count: integer?, to: lsp.Position? }
local function request_refactoring(params)
  local argument = vim.tbl_extend("force", params, { uri = vim.uri_from_bufnr(0) })
  local selection = server.send_request("workspace/executeCommand", { command = "funge.refactor", arguments = { argument } })
  if selection then
    server.move_cursor(selection.start)
  end
end

---@param block lsp.Range
---@param destination lsp.Position
local function draw_preview(block, destination)
  vim.api.nvim_buf_clear_namespace(0, namespace, 0, -1)
  local width, last_line = block["end"].character - block.start.character, vim.api.nvim_buf_line_count(0) - 1
  for line = block.start.line, block["end"].line do
    local row = vim.fn.strcharpart(vim.fn.getline(line + 1) .. (" "):rep(block["end"].character), block.start.character, width)
    local target_line = destination.line + line - block.start.line
    local mark = { virt_text = { { row, "FungeMovingBlock" } }, virt_text_win_col = destination.character }
    if target_line > last_line then
      mark = { virt_lines = { { { (" "):rep(destination.character) }, mark.virt_text[1] } } }
    end
    vim.api.nvim_buf_set_extmark(0, namespace, math.min(target_line, last_line), 0, mark)
  end
  local message = "Move by (%d, %d): arrow keys, Enter to place, Escape to cancel"
  vim.cmd.redraw()
  local delta_x, delta_y = destination.character - block.start.character, destination.line - block.start.line
  vim.api.nvim_echo({ { message:format(delta_x, delta_y) } }, false, {})
end

---Previews `block` while keys move it. Returns its destination, or nil if cancelled.
---@param block lsp.Range
---@return lsp.Position?
local function choose_destination(block)
  local destination, key = vim.deepcopy(block.start), nil
  repeat
    draw_preview(block, destination)
    key = select(2, pcall(vim.fn.getcharstr))
    local x, y = unpack(MOVE_DELTAS[key] or { 0, 0 })
    destination = { line = math.max(0, destination.line + y), character = math.max(0, destination.character + x) }
  until not MOVE_DELTAS[key]
  vim.api.nvim_buf_clear_namespace(0, namespace, 0, -1)
  vim.api.nvim_echo({}, false, {})
  return key == "\r" and destination or nil
end

---@param action string The `action` argument of `funge.refactor`.
---@param range lsp.Range? The selection, or else the cell under the cursor.
---@param count integer? For `makeRoom`.
function M.run_action(action, range, count)
  range = range or vim.fn.mode():match("^[vV\22]") and rectangle.take_selection() or rectangle.get_marked_rectangle(".", ".")
  local destination = action == "move" and choose_destination(range) or nil
  if destination or action ~= "move" then
    request_refactoring({ action = action, range = range, count = count or vim.v.count1, to = destination })
  end
end

return M
