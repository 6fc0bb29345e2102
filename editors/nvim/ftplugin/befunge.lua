if vim.b.did_ftplugin then
  return
end
vim.b.did_ftplugin = true

-- Cell positions are significant, so disable every option that shifts text automatically.
local settings = {
  autoindent = false,
  smartindent = false,
  expandtab = true,
  tabstop = 1,
  shiftwidth = 1,
  softtabstop = 0,
  textwidth = 0,
  formatoptions = "",
  wrap = false,
  virtualedit = "all",
  colorcolumn = vim.bo.filetype == "befunge" and "81" or "",
}
-- With "auto", the grid would shift whenever a diagnostic or debugger sign is added or removed.
if vim.go.signcolumn == "auto" then
  settings.signcolumn = "yes"
end
local default_statusline = vim.api.nvim_get_option_info2("statusline", {}).default
if vim.go.statusline == default_statusline then
  local statusline = default_statusline == "" and "%<%f %h%w%m%r%=%-14.(%l,%c%V%) %P" or default_statusline
  local left, right = statusline:match("^(.-%%=)(.*)$")
  settings.statusline = left .. "%{v:lua.require'funge.status'.text()}  " .. right
end
for name, value in pairs(settings) do
  vim.opt_local[name] = value
end

require("funge.dap").register(vim.bo.filetype)

vim.b.undo_ftplugin = ("setlocal %s< | %s"):format(
  table.concat(vim.tbl_keys(settings), "< "),
  require("funge.commands").define_commands()
)
