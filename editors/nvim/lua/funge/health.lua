local M = {}

function M.check()
  vim.health.start("funge")
  local path = require("funge").get_options().path
  if vim.fn.executable(path) == 1 then
    local version = vim.system({ path, "--version" }, { text = true }):wait().stdout or ""
    vim.health.ok(("%s at %s"):format(vim.trim(version), vim.fn.exepath(path)))
  else
    vim.health.error(("`%s` is not an executable file"):format(path), {
      "Install it with `cargo install --path .` in a copy of funge's sources,",
      "or set its path: vim.g.funge = { path = ... }",
    })
  end
  vim.health.info(("%d language server(s) running"):format(#vim.lsp.get_clients({ name = "funge" })))
  vim.health.info(pcall(require, "dap") and "nvim-dap is installed" or "Install nvim-dap to debug programs")
end

return M
