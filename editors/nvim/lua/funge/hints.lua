local namespace = vim.api.nvim_create_namespace("funge.hints")
local UNNECESSARY = vim.lsp.protocol.DiagnosticTag.Unnecessary

---Grays the hints that the server tags as unnecessary, and underlines the others.
---@type vim.diagnostic.Handler
return {
  show = function(_, buffer, diagnostics)
    for _, diagnostic in ipairs(diagnostics) do
      local is_dead = vim.tbl_get(diagnostic, "user_data", "lsp", "tags", 1) == UNNECESSARY
      if is_dead or diagnostic.severity == vim.diagnostic.severity.HINT then
        vim.api.nvim_buf_set_extmark(buffer, namespace, diagnostic.lnum, diagnostic.col, {
          end_row = diagnostic.end_lnum,
          end_col = diagnostic.end_col,
          hl_group = is_dead and "FungeUnreached" or "DiagnosticUnderlineHint",
          priority = vim.hl.priorities.diagnostics,
          strict = false,
        })
      end
    end
  end,
  hide = function(_, buffer)
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    end
  end,
}
