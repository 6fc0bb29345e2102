-- The commands and keys of a program's buffer.
local M = {}

---Each entry is a command, the server's `action` for it, and its key after <LocalLeader>.
local REFACTORINGS = {
  { "FungeMakeRoom", "makeRoom", "i" },
  { "FungeInsertRow", "insertRow", "r" },
  { "FungeDeleteRow", "deleteRow", "R" },
  { "FungeInsertColumn", "insertColumn", "c" },
  { "FungeDeleteColumn", "deleteColumn", "C" },
  { "FungeMove", "move", "m" },
  { "FungeMirror", "mirror", "f" },
  { "FungeRotate", "rotate", "t" },
  { "FungeShrink", "shrink", "s" },
}

---@alias funge.Mapping { modes: string[], key: string, action: function|string, desc: string, expr: boolean? }

---Maps `key` to `function_name` of `funge.rectangle` if `is_block()`, and otherwise to itself.
---@param mode string
---@param key string
---@param is_block fun(): boolean
---@param function_name string
---@return funge.Mapping
local function create_block_mapping(mode, key, is_block, function_name)
  local function expand_key()
    return is_block() and ("<Cmd>lua require('funge.rectangle').%s()<CR>"):format(function_name) or key
  end
  return { modes = { mode }, key = key, action = expand_key, desc = "Edit a block in place", expr = true }
end

---@return funge.Mapping[]
local function list_mappings()
  local function is_block_selected()
    return vim.fn.mode() == "\22"
  end
  local function is_block_in_register()
    return vim.fn.getregtype(vim.v.register):sub(1, 1) == "\22"
  end
  local mappings = {
    { modes = { "n" }, key = "<LocalLeader>g", action = "<Cmd>FungeGrid<CR>", desc = "FungeGrid" },
    create_block_mapping("x", "d", is_block_selected, "cut_selection"),
    create_block_mapping("x", "x", is_block_selected, "cut_selection"),
    create_block_mapping("n", "p", is_block_in_register, "paste_register"),
    create_block_mapping("n", "P", is_block_in_register, "paste_register"),
  }
  for _, refactoring in ipairs(REFACTORINGS) do
    local name, action, key = unpack(refactoring)
    local keys = ("<Cmd>lua require('funge.refactor').run_action('%s')<CR>"):format(action)
    table.insert(mappings, { modes = { "n", "x" }, key = "<LocalLeader>" .. key, action = keys, desc = name })
  end
  return require("funge").get_options().keys and mappings or {}
end

---@return string undo_ftplugin The Ex commands that delete the commands and mappings.
function M.define_commands()
  local undo_commands = {}
  ---@param name string
  ---@param handler fun(command: vim.api.keyset.create_user_command.command_args)
  ---@param options vim.api.keyset.user_command
  local function define_command(name, handler, options)
    vim.api.nvim_buf_create_user_command(0, name, handler, options)
    table.insert(undo_commands, "delcommand -buffer " .. name)
  end
  define_command("FungeRun", function(arguments)
    require("funge").run_buffer(arguments.fargs)
  end, { nargs = "*", complete = "file", desc = "Run this program in a terminal" })
  define_command("FungeGrid", function()
    require("funge.grid").start_typing()
  end, { desc = "Type along the instruction pointer's path" })
  for _, refactoring in ipairs(REFACTORINGS) do
    local name, action = unpack(refactoring)
    define_command(name, function(arguments)
      local range = arguments.range > 0 and require("funge.rectangle").get_marked_rectangle("'<", "'>") or nil
      require("funge.refactor").run_action(action, range, tonumber(arguments.args) or 1)
    end, { range = true, nargs = action == "makeRoom" and "?" or 0, desc = "Refactor: " .. action })
  end
  for _, mapping in ipairs(list_mappings()) do
    vim.keymap.set(mapping.modes, mapping.key, mapping.action, { buffer = 0, desc = mapping.desc, expr = mapping.expr })
    for _, mode in ipairs(mapping.modes) do
      table.insert(undo_commands, ("silent! execute '%sunmap <buffer> %s'"):format(mode, mapping.key))
    end
  end
  return table.concat(undo_commands, " | ")
end

return M
