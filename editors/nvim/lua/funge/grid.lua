-- Grid typing. The server owns the text: this reports keys, moves and changes, and applies its edits.
local server = require("funge.server")
local view = require("funge.grid_view")

local M = {}

---@alias funge.Input { key: string, text: string?, direction: string?, position: lsp.Position?, change: string? }
---@alias funge.TypeResult { edits: lsp.TextEdit[], position: lsp.Position, otherArm: lsp.Position?, isProtected: boolean, status: string, message: string?, needsSync: boolean }

---The editor's state after the last result was applied.
---@class funge.Snapshot
---@field buffer integer
---@field changedtick integer
---@field undo_tree { seq_cur: integer, seq_last: integer }
---@field editor_cursor integer[] As getpos() returns it.
---@field cursor lsp.Position May lie below the last line, unlike `editor_cursor`.

---@type funge.Snapshot?
local snapshot
local last_request_id = 0

---@return table<string, funge.Input>
local function build_key_table()
  local inputs = {
    ["<CR>"] = { key = "text", text = "\n" },
    ["<BS>"] = { key = "back" },
    ["<C-H>"] = { key = "back" },
    ["<Del>"] = { key = "delete" },
    ["<Tab>"] = { key = "otherArm" },
    ["<Insert>"] = { key = "toggleText" },
    ["<Home>"] = { key = "rowStart" },
    ["<End>"] = { key = "rowEnd" },
  }
  for arrow, direction in pairs({ Right = "east", Left = "west", Up = "north", Down = "south" }) do
    inputs[("<%s>"):format(arrow)] = { key = "move", direction = direction }
    inputs[("<M-%s>"):format(arrow)] = { key = "turn", direction = direction }
  end
  -- As mappings, these also keep plug-ins from pairing quotes and brackets.
  for byte = (" "):byte(), ("~"):byte() do
    inputs[("<Char-%d>"):format(byte)] = { key = "text", text = string.char(byte) }
  end
  return inputs
end

local INPUTS = build_key_table()

---@param cursor lsp.Position
local function take_snapshot(cursor)
  -- Setting the option closes the undo block, so that each input is one undo step.
  vim.go.undolevels = vim.go.undolevels
  snapshot = {
    buffer = vim.api.nvim_get_current_buf(),
    changedtick = vim.b.changedtick,
    undo_tree = vim.fn.undotree(),
    editor_cursor = vim.fn.getpos("."),
    cursor = cursor,
  }
end

---@return "undo"|"redo"|"edit"|nil
local function classify_change()
  if vim.b.changedtick == snapshot.changedtick then
    return nil
  end
  local old, new = snapshot.undo_tree, vim.fn.undotree()
  if new.seq_cur < old.seq_cur then
    return "undo"
  end
  return new.seq_cur > old.seq_cur and new.seq_last == old.seq_last and "redo" or "edit"
end

local function has_cursor_moved()
  return not vim.deep_equal(vim.fn.getpos("."), snapshot.editor_cursor)
end

---@param input funge.Input
---@return boolean has_result
local function send_input(input)
  last_request_id = last_request_id + 1
  local params = vim.tbl_extend("keep", input, { id = last_request_id, position = snapshot.cursor })
  ---@type funge.TypeResult?
  local result = server.send_request("funge/type", params)
  -- A rejected change is removed from the undo tree, and the retry edits the restored text.
  if result and #result.edits > 0 and classify_change() == "edit" then
    vim.cmd("silent! undo! " .. snapshot.undo_tree.seq_cur)
    result = server.send_request("funge/type", params)
  end
  if not result then
    return false
  end
  server.apply_edits(result.edits)
  local last_line = vim.api.nvim_buf_line_count(0) - 1
  server.move_cursor({ line = math.min(result.position.line, last_line), character = result.position.character })
  take_snapshot(result.position)
  view.draw_result(result)
  local has_message = type(result.message) == "string"
  vim.b.funge_grid = has_message and result.message or result.status
  vim.cmd.redrawstatus()
  if result.position.line > last_line then
    require("funge.status").refresh()
  end
  return has_message or not result.needsSync or send_input({ key = "sync" })
end

function M.is_active()
  return vim.b.funge_grid ~= nil
end

---Reports a change to the text that this module did not make.
---@param reason string? The `change` field of the request, if the caller knows it.
function M.sync_text(reason)
  local change = M.is_active() and classify_change()
  if change then
    send_input({ key = "sync", change = reason or change ~= "edit" and change or nil })
  end
end

---Reports a change to the text, or else a move of the cursor, that this module did not make.
function M.sync_editor()
  M.sync_text()
  if M.is_active() and has_cursor_moved() then
    send_input({ key = "follow", position = server.get_position(".") })
  end
end

---@param input funge.Input|string An input, or a key of `INPUTS`.
function M.press_key(input)
  -- Autocommands do not run while keys are pending.
  M.sync_editor()
  send_input(INPUTS[input] or input)
end

---@return lsp.Position cursor In grid typing it may lie below the last line.
function M.get_cursor()
  return M.is_active() and not has_cursor_moved() and snapshot.cursor or server.get_position(".")
end

---@return boolean
local function is_completing()
  return vim.api.nvim_get_mode().mode:match("^i[cx]") ~= nil
end

---Makes a paste from the terminal overwrite a rectangle.
---@return function restore
local function override_paste()
  local original_paste, text = vim.paste, ""
  vim.paste = function(lines, phase)
    if not M.is_active() or vim.fn.mode() == "c" then
      return original_paste(lines, phase)
    end
    text = (phase <= 1 and "" or text) .. table.concat(lines, "\n")
    if phase == -1 or phase == 3 then
      M.press_key({ key = "paste", text = text })
    end
    return true
  end
  return function()
    vim.paste = original_paste
  end
end

---@param buffer integer
---@return function restore
local function override_keys(buffer)
  local original_mappings = vim.api.nvim_buf_get_keymap(buffer, "i")
  for key in pairs(INPUTS) do
    local command = ("<Cmd>lua require('funge.grid').press_key('%s')<CR>"):format((key:gsub("<", "<lt>")))
    vim.keymap.set("i", key, function()
      if vim.fn.pumvisible() == 1 and (key == "<Up>" or key == "<Down>") then
        return key
      end
      return (is_completing() and "<C-X><C-Z>" or "") .. command
    end, { buffer = buffer, nowait = true, expr = true })
  end
  return function()
    for key in pairs(INPUTS) do
      vim.keymap.del("i", key, { buffer = buffer })
    end
    vim.tbl_map(vim.fn.mapset, original_mappings)
  end
end

---Enters Insert mode with grid typing, which lasts until that mode or the buffer is left.
function M.start_typing()
  if M.is_active() then
    return
  end
  local buffer = vim.api.nvim_get_current_buf()
  local is_resumed = snapshot and snapshot.buffer == buffer and not classify_change() and not has_cursor_moved()
  take_snapshot(is_resumed and snapshot.cursor or server.get_position("."))
  if not send_input({ key = "start" }) then
    return
  end
  local restore_keys, restore_paste = override_keys(buffer), override_paste()
  local group = vim.api.nvim_create_augroup("funge.grid", {})

  local function stop_typing()
    vim.api.nvim_del_augroup_by_id(group)
    M.sync_text()
    restore_paste()
    restore_keys()
    -- Leaving Insert mode has moved the cursor one cell left.
    vim.fn.setpos(".", snapshot.editor_cursor)
    view.clear_marks(buffer)
    vim.b.funge_grid = nil
    server.send_request("funge/type", { key = "end", position = snapshot.cursor })
  end

  vim.api.nvim_create_autocmd({ "TextChangedI", "CursorMovedI", "CompleteDone" }, {
    group = group,
    buffer = buffer,
    callback = function(event)
      -- An edit inside these autocommands would add an empty undo step.
      if event.event == "CompleteDone" or not is_completing() and (classify_change() or has_cursor_moved()) then
        vim.api.nvim_feedkeys(vim.keycode("<Cmd>lua require('funge.grid').sync_editor()<CR>"), "n", false)
      end
    end,
  })
  vim.api.nvim_create_autocmd("BufWritePre", {
    group = group,
    buffer = buffer,
    callback = function()
      M.sync_text()
    end,
  })
  -- Unlike InsertLeave, this fires for CTRL-C and not for CTRL-O.
  vim.api.nvim_create_autocmd("ModeChanged", { group = group, pattern = { "i*:n", "ni*:n" }, callback = stop_typing })
  vim.api.nvim_create_autocmd("BufLeave", {
    group = group,
    buffer = buffer,
    callback = function()
      stop_typing()
      vim.cmd.stopinsert()
    end,
  })
  vim.cmd.startinsert()
end

return M
