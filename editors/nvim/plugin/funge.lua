if vim.fn.has("nvim-0.11") == 0 then
  vim.notify_once("funge needs Neovim 0.11 or newer", vim.log.levels.WARN)
  return
end

vim.filetype.add({ pattern = require("funge.filetype").build_patterns() })
vim.lsp.enable("funge")

local function define_highlights()
  for name, style in pairs({
    -- Not the colour of comments, which is green or blue in many colour schemes.
    FungeUnreached = { fg = "#808080", ctermfg = 244 },
    ["@lsp.type.comment.befunge"] = { link = "FungeUnreached" },
    ["@lsp.type.comment.befunge98"] = { link = "FungeUnreached" },
    FungeOtherArm = { link = "Special" },
    FungeProtected = { link = "Error" },
    FungeGridCursor = { reverse = true, cterm = { reverse = true } },
    FungeHiddenCursor = { blend = 100, nocombine = true },
    FungeMovingBlock = { link = "IncSearch" },
  }) do
    vim.api.nvim_set_hl(0, name, vim.tbl_extend("force", style, { default = true }))
  end
end
define_highlights()

local group = vim.api.nvim_create_augroup("funge", {})
vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = define_highlights })
vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
  group = group,
  pattern = "funge.toml",
  callback = function(event)
    require("funge.config").open_config(event.buf)
  end,
})
vim.api.nvim_create_autocmd("BufWritePost", {
  group = group,
  pattern = "funge.toml",
  desc = "Neovim does not watch files for servers on every system",
  callback = function(event)
    local changed = { uri = vim.uri_from_bufnr(event.buf), type = vim.lsp.protocol.FileChangeType.Changed }
    for _, client in ipairs(vim.lsp.get_clients({ name = "funge" })) do
      client:notify("workspace/didChangeWatchedFiles", { changes = { changed } })
    end
  end,
})
