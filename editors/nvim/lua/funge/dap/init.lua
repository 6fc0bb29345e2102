local breakpoints = require("funge.dap.breakpoints")
local overlay = require("funge.dap.overlay")

local M = {}

local REPL_HEIGHT = 12

---@param listeners table<string, table<string, function>>
---@param event string
---@param handler fun(session: table, body: table)
local function add_listener(listeners, event, handler)
  listeners["event_" .. event].funge = function(session, body)
    if session.config.type == "funge" then
      handler(session, body)
    end
  end
end

---Opens the REPL, which receives the program's output, unless a window already displays it.
---@return integer window
local function show_repl()
  local repl_window = vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(window)
    return vim.bo[vim.api.nvim_win_get_buf(window)].filetype == "dap-repl"
  end)
  return repl_window or select(2, require("dap.repl").open({ height = REPL_HEIGHT }))
end

---Focuses the REPL's prompt, whose lines are sent to the program as input.
local function focus_repl_prompt()
  vim.api.nvim_set_current_win(show_repl())
  vim.cmd("startinsert!")
end

---Registers `funge dap` with nvim-dap, if that is installed. Existing entries are not overwritten.
---@param filetype string
function M.register(filetype)
  local is_installed, dap = pcall(require, "dap")
  if not is_installed then
    return
  end
  dap.adapters.funge = dap.adapters.funge
    or { type = "executable", command = require("funge").get_options().path, args = { "dap" } }
  dap.configurations[filetype] = dap.configurations[filetype]
    or { { type = "funge", request = "launch", name = "Debug this file", program = "${file}", stopOnEntry = true } }

  add_listener(dap.listeners.before, "initialized", function(session)
    session.on_close.funge = vim.schedule_wrap(overlay.clear)
    breakpoints.send(session)
    show_repl()
  end)
  add_listener(dap.listeners.after, "funge/state", function(_, state)
    overlay.show(state)
  end)
  add_listener(dap.listeners.after, "funge/running", overlay.clear)
  add_listener(dap.listeners.after, "funge/input", focus_repl_prompt)
  vim.api.nvim_create_user_command("FungeBreak", function(command)
    breakpoints.toggle(command.args)
  end, { nargs = "?", desc = "Toggle a breakpoint on this cell, or on an instruction or a name" })
end

return M
