local get_options = require("funge").get_options
local unnamed = require("funge.unnamed")

---Dead cells are reported as hints. Draws them gray, without signs, virtual text or underlines.
---@param client vim.lsp.Client
local function configure_hint_display(client)
  local severity_filter = { severity = { min = vim.diagnostic.severity.INFO } }
  local config = {}
  for _, handler in ipairs({ "signs", "virtual_text", "virtual_lines", "underline" }) do
    local global_config = vim.diagnostic.config()[handler]
    if global_config and type(global_config) ~= "function" then
      config[handler] = vim.tbl_extend("force", global_config == true and {} or global_config, severity_filter)
    end
  end
  -- The built-in underline handler also applies the gray highlight, so a custom one replaces it.
  config["funge/hints"] = true
  vim.diagnostic.handlers["funge/hints"] = require("funge.hints")
  vim.diagnostic.config(config, vim.lsp.diagnostic.get_namespace(client.id))
end

---@param client vim.lsp.Client
---@param buffer integer
local function highlight_paths(client, buffer)
  local latest_params
  vim.api.nvim_create_autocmd({ "CursorMoved", "CursorMovedI", "TextChanged" }, {
    group = vim.api.nvim_create_augroup("funge.path." .. buffer, {}),
    buffer = buffer,
    callback = function()
      if not vim.lsp.buf_is_attached(buffer, client.id) then
        return
      end
      local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
      latest_params = params
      -- The default handler never clears highlights, so rapid moves would display several paths.
      client:request("textDocument/documentHighlight", params, function(_, path, context)
        -- Responses may arrive out of order.
        if params == latest_params and vim.api.nvim_buf_is_loaded(buffer) then
          vim.lsp.util.buf_clear_references(buffer)
          local is_current = context.version == vim.lsp.util.buf_versions[buffer]
          vim.lsp.util.buf_highlight_references(buffer, is_current and path or {}, client.offset_encoding)
        end
      end, buffer)
    end,
  })
end

---The server receives a document's `languageId` only in `didOpen`.
---@param client vim.lsp.Client
---@param buffer integer
local function reopen_on_new_filetype(client, buffer)
  local opened_filetype = vim.bo[buffer].filetype
  vim.api.nvim_create_autocmd("FileType", {
    group = vim.api.nvim_create_augroup("funge.filetype." .. buffer, {}),
    buffer = buffer,
    callback = function(event)
      if event.match ~= opened_filetype and vim.list_contains(client.config.filetypes, event.match) then
        vim.lsp.buf_detach_client(buffer, client.id)
        vim.lsp.buf_attach_client(buffer, client.id)
      end
    end,
  })
end

---@type vim.lsp.Config
return {
  cmd = { get_options().path, "lsp" },
  filetypes = { "befunge", "befunge98" },
  root_dir = unnamed.attach_unless_ambiguous,
  handlers = { ["textDocument/publishDiagnostics"] = unnamed.publish_diagnostics },
  on_init = configure_hint_display,
  on_attach = function(client, buffer)
    local config = require("funge.config")
    if config.is_config(buffer) then
      return
    end
    config.attach_program(buffer)
    reopen_on_new_filetype(client, buffer)
    vim.api.nvim_create_autocmd({ "CursorMoved", "CursorMovedI", "DiagnosticChanged", "BufEnter" }, {
      group = vim.api.nvim_create_augroup("funge.status." .. buffer, {}),
      buffer = buffer,
      callback = require("funge.status").refresh,
    })
    if get_options().highlight_path then
      highlight_paths(client, buffer)
    end
  end,
}
