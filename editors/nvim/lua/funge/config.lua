-- The server edits funge.toml through its buffer. Neovim undoes and writes one buffer at a time, so
-- this module synchronizes that buffer's undo state and writes with the program's.
local M = {}

---One edit that changed a program and its funge.toml, as the numbers of their undo states.
---@class funge.LinkedEdit
---@field program_state integer
---@field config integer The buffer of funge.toml.
---@field config_state_before integer
---@field config_state_after integer

---By the program's buffer, oldest first.
---@type table<integer, funge.LinkedEdit[]>
local linked_edits = {}
---The undo state of each funge.toml's buffer before its latest changes.
---@type table<integer, integer>
local config_states = {}
---The buffers that have changed in this iteration of the event loop.
---@type table<integer, true>
local changed_buffers = {}

---@param buffer integer
---@return boolean
function M.is_config(buffer)
  return vim.fs.basename(vim.api.nvim_buf_get_name(buffer)) == "funge.toml"
end

---@param buffer integer
---@return integer
local function get_undo_state(buffer)
  return vim.fn.undotree(buffer).seq_cur
end

---@param buffer integer
---@param command string
local function run_in_buffer(buffer, command)
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd(command)
  end)
end

---Writes each modified funge.toml in an ancestor directory of `program`, unless `program` is modified.
---@param program integer
local function write_configs(program)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local directory = vim.fs.dirname(vim.api.nvim_buf_get_name(buffer))
    local is_ancestor = M.is_config(buffer) and vim.fs.relpath(directory, vim.api.nvim_buf_get_name(program))
    if is_ancestor and vim.bo[buffer].modified and not vim.bo[program].modified then
      run_in_buffer(buffer, "silent write")
    end
  end
end

---Undoes or redoes the edits of funge.toml, so that they match the undo `state` of `program`.
---@param program integer
---@param state integer
local function follow_undo(program, state)
  local is_applied = {}
  for _, entry in ipairs(vim.fn.undotree(program).entries) do
    is_applied[entry.seq] = entry.seq <= state
  end
  local function restore_config_state(edit, expected_state, target_state)
    if vim.api.nvim_buf_is_loaded(edit.config) and get_undo_state(edit.config) == expected_state then
      run_in_buffer(edit.config, "silent undo " .. target_state)
      config_states[edit.config] = target_state
      write_configs(program)
    end
  end
  local edits = linked_edits[program] or {}
  for index = #edits, 1, -1 do
    if not is_applied[edits[index].program_state] then
      restore_config_state(edits[index], edits[index].config_state_after, edits[index].config_state_before)
    end
  end
  for _, edit in ipairs(edits) do
    if is_applied[edit.program_state] then
      restore_config_state(edit, edit.config_state_before, edit.config_state_after)
    end
  end
end

---Links an edit of `config` that was made from a program's window to that program's undo state.
---@param config integer
---@param changes table<integer, true>
local function record_config_edit(config, changes)
  local program, state_before = vim.api.nvim_get_current_buf(), config_states[config]
  config_states[config] = get_undo_state(config)
  if not linked_edits[program] or config_states[config] == state_before then
    return
  end
  if changes[program] then
    table.insert(linked_edits[program], {
      program_state = get_undo_state(program),
      config = config,
      config_state_before = state_before,
      config_state_after = config_states[config],
    })
  end
  -- Setting this option ends the undo block, which a hidden buffer never does by itself.
  run_in_buffer(config, "let &l:undolevels = &l:undolevels")
  write_configs(program)
end

local function handle_changes()
  local changes = changed_buffers
  changed_buffers = {}
  for buffer in vim.iter(vim.tbl_keys(changes)):filter(vim.api.nvim_buf_is_loaded) do
    if config_states[buffer] then
      record_config_edit(buffer, changes)
    elseif next(linked_edits[buffer] or {}) then
      follow_undo(buffer, get_undo_state(buffer))
    end
  end
end

---@param buffer integer
local function watch_changes(buffer)
  vim.api.nvim_buf_attach(buffer, false, {
    on_lines = function()
      if not next(changed_buffers) then
        vim.schedule(handle_changes)
      end
      changed_buffers[buffer] = true
    end,
  })
end

---Reports the text of a funge.toml's `buffer` to each server.
---@param buffer integer
function M.attach_config(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ name = "funge" })) do
    vim.lsp.buf_attach_client(buffer, client.id)
  end
end

---@param buffer integer A funge.toml that has just been loaded.
function M.open_config(buffer)
  config_states[buffer] = get_undo_state(buffer)
  watch_changes(buffer)
  M.attach_config(buffer)
end

---@param program integer
function M.attach_program(program)
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):filter(M.is_config):each(M.attach_config)
  local group = vim.api.nvim_create_augroup("funge.config." .. program, {})
  local function add_autocmd(event, callback)
    vim.api.nvim_create_autocmd(event, { group = group, buffer = program, callback = callback })
  end
  linked_edits[program] = linked_edits[program] or {}
  watch_changes(program)
  add_autocmd("BufWritePost", function()
    follow_undo(program, get_undo_state(program))
    write_configs(program)
  end)
  -- Revert the edits of funge.toml that belong to discarded changes of the program.
  add_autocmd("BufUnload", function()
    local entries = vim.iter(vim.fn.undotree(program).entries)
    local last_written = entries:rfind(function(entry)
      return entry.save
    end)
    if vim.bo[program].modified then
      follow_undo(program, last_written and last_written.seq or 0)
    end
    linked_edits[program] = nil
  end)
end

return M
