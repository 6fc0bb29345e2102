-- nvim --clean --headless -l editors/nvim/test/run.lua, with funge on PATH.
local plugin_directory = vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0])))
vim.opt.runtimepath:prepend(plugin_directory)
vim.o.showmode = false
vim.cmd("filetype plugin on | runtime plugin/funge.lua")

local TIMEOUT_MS = tonumber(vim.env.FUNGE_TIME_OUT) or 120000
local directory = vim.fn.tempname()
vim.fn.mkdir(directory)

local function assert_equal(actual, expected)
  assert(vim.deep_equal(actual, expected), ("actual %s, expected %s"):format(vim.inspect(actual), vim.inspect(expected)))
end

local function wait_for_value(read, expected)
  vim.wait(TIMEOUT_MS, function()
    return vim.deep_equal(read(), expected)
  end, 20)
  assert_equal(read(), expected)
end

local function open_file(name, lines)
  local path = vim.fs.joinpath(directory, name)
  vim.fn.writefile(lines, path)
  vim.cmd("silent edit! " .. vim.fn.fnameescape(path))
end

local function get_text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer or 0, 0, -1, false), "\n")
end

local function find_marks(predicate)
  local texts = {}
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })) do
    local _, row, column, details = unpack(mark)
    if predicate(details) then
      local lines = vim.api.nvim_buf_get_text(0, row, column, details.end_row or row, details.end_col or column, {})
      table.insert(texts, table.concat(lines, "\n"))
    end
  end
  return texts
end

local function create_highlight_reader(group)
  return function()
    return find_marks(function(details)
      return vim.inspect(details.hl_group):find(group) ~= nil
    end)
  end
end

local function count_signs()
  return #find_marks(function(details)
    return details.sign_text
  end)
end

local function get_problem_codes()
  return vim.tbl_map(function(diagnostic)
    return diagnostic.code
  end, vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } }))
end

local function feed_keys(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "xt", false)
end

local function get_trimmed_text()
  return (get_text():gsub(" +\n", "\n"):gsub("%s+$", ""))
end

local function wait_for_client()
  wait_for_value(function()
    return #vim.lsp.get_clients({ bufnr = 0 })
  end, 1)
end

local function wait_for_status(pattern)
  wait_for_value(function()
    return vim.api.nvim_eval_statusline(vim.wo.statusline, { maxwidth = 300 }).str:find(pattern) ~= nil
  end, true)
end

local function select_item(label)
  vim.ui.select = function(items, options, on_choice)
    for index, item in ipairs(items) do
      if (options.format_item or tostring)(item):find(label, 1, true) then
        return on_choice(item, index)
      end
    end
    error(("no %s in %s"):format(label, vim.inspect(items)))
  end
end

local failure_count = 0
local function run_test(name, body)
  local passed, reason = pcall(body)
  io.write(passed and "ok    " or "FAIL  ", name, passed and "" or ": " .. reason, "\n")
  failure_count = failure_count + (passed and 0 or 1)
end

run_test("file type detection excludes Brainfuck", function()
  for name, filetype in pairs({ ["a.bf"] = "befunge", ["b.BEF"] = "befunge", ["c.b98"] = "befunge98" }) do
    open_file(name, { '"ih",,@' })
    assert_equal(vim.bo.filetype, filetype)
  end
  open_file("brain.bf", { "Prints A: ++++++++[>++++++++<-]>+." })
  assert(vim.bo.filetype ~= "befunge")
end)

run_test("buffer options preserve cell positions", function()
  open_file("options.bf", { "@" })
  assert_equal({ vim.wo.colorcolumn, vim.wo.virtualedit, vim.wo.wrap, vim.bo.autoindent }, { "81", "all", false, false })
end)

run_test("dead cells are gray without a sign or underline, and update after an edit", function()
  open_file("gray.bf", { "67*.@ note" })
  wait_for_value(create_highlight_reader("FungeUnreached"), { "note" })
  assert_equal({ create_highlight_reader("DiagnosticUnderline")(), count_signs() }, { {}, 0 })
  vim.api.nvim_buf_set_text(0, 0, 3, 0, 4, { "@" })
  wait_for_value(create_highlight_reader("FungeUnreached"), { "@ note" })
end)

run_test("hover shows the stack, and the path is highlighted", function()
  open_file("hover.bf", { "67*.@ note" })
  wait_for_value(create_highlight_reader("FungeUnreached"), { "note" })
  vim.api.nvim_win_set_cursor(0, { 1, 2 })
  vim.api.nvim_exec_autocmds("CursorMoved", { buffer = 0 })
  wait_for_value(create_highlight_reader("LspReferenceText"), { "67*.@" })
  vim.lsp.buf.hover()
  wait_for_value(function()
    local window = vim.b.lsp_floating_preview
    return window and get_text(vim.api.nvim_win_get_buf(window)):match("gives `a%*b` | `42`")
  end, "gives `a*b` | `42`")
  vim.cmd.fclose()
end)

run_test("the path follows the cursor of grid typing, and only one is highlighted", function()
  open_file("path.bf", { "&#v_12@", "  3", "  @" })
  wait_for_client()
  for _, column in ipairs({ 0, 4, 0, 5 }) do
    vim.api.nvim_win_set_cursor(0, { 1, column })
    vim.api.nvim_exec_autocmds("CursorMovedI", { buffer = 0 })
  end
  wait_for_value(create_highlight_reader("LspReferenceText"), { "_12@" })
end)

run_test("a hint that is not about dead cells is underlined, and has no sign", function()
  open_file("hint.bf", { "55g.@" })
  wait_for_value(create_highlight_reader("DiagnosticUnderlineHint"), { "g" })
  assert_equal({ count_signs(), vim.wo.signcolumn }, { 0, "yes" })
end)

run_test("a bounds warning is underlined until funge.toml allows it", function()
  open_file("bounds.bf", { "99*9*0g.@" })
  wait_for_value(get_problem_codes, { "out-of-bounds-access" })
  assert_equal({ create_highlight_reader("DiagnosticUnderlineWarn")(), count_signs() }, { { "g" }, 1 })
  local program = vim.api.nvim_get_current_buf()
  open_file("funge.toml", { 'ignore = ["out-of-bounds-access"]' })
  vim.cmd("silent write")
  vim.api.nvim_set_current_buf(program)
  wait_for_value(get_problem_codes, {})
end)

run_test("a quick fix in funge.toml is saved, and takes effect", function()
  open_file("wide.bf", { ">" .. (" "):rep(80) .. "1.@" })
  wait_for_value(get_problem_codes, { "code-outside-playfield" })
  vim.api.nvim_win_set_cursor(0, { 1, 81 })
  select_item("93-wide, in funge.toml")
  vim.lsp.buf.code_action()
  wait_for_value(get_problem_codes, {})
  wait_for_status("dialect 93%-wide")
  assert(vim.fn.readblob(vim.fs.joinpath(directory, "funge.toml")):find("93-wide", 1, true))
end)

run_test("unproved text is gray, and the status line shows the unchecked percentage", function()
  open_file("unchecked.b98", { "&&x", (" "):rep(45) .. "12+.@" })
  wait_for_status("%d+%% not checked")
  wait_for_value(create_highlight_reader("comment.unproved"), { "12+.@" })
  assert_equal(vim.api.nvim_get_hl(0, { name = "@lsp.type.comment.befunge98", link = false }).fg, 0x808080)
end)

run_test("the file type befunge98 makes a .bf file Funge-98", function()
  open_file("mode.bf", { "1.@" })
  wait_for_status("dialect 93")
  vim.bo.filetype = "befunge98"
  wait_for_status("dialect 98")
end)

run_test("grid typing follows the instruction pointer's path, and ends with Insert mode", function()
  for keys, expected in pairs({
    ['"v"v1^<BS><lt>._<M-Down>@'] = '"v"v\n   1\n _.<\n @',
    ["1:#v_@<Tab>.@"] = "1:#v_@\n   .\n   @",
    ["'v;save;é1"] = "'v;save;é1",
    ["<BS><Tab><Del><Right>v<Up><CR>2"] = " vd\n 2",
    ["1v<C-o>u23"] = "123",
    ["v12<BS><BS><BS>3"] = "3ld",
    ["<lt>12"] = "<ld" .. (" "):rep(75) .. "21",
  }) do
    open_file("grid.b98", { "old" })
    wait_for_client()
    vim.fn.cursor(1, 1)
    feed_keys(":FungeGrid<CR>" .. keys .. "<Esc>")
    assert_equal(get_trimmed_text(), expected)
    assert_equal(vim.api.nvim_buf_get_keymap(0, "i"), {})
  end
end)

run_test("other edits are reverted in grid typing, but not a block cut or a refactoring", function()
  for keys, expected in pairs({
    ["9<C-W>8<C-O>dd7"] = "987*.@",
    ["<C-O><C-V>ld9"] = "9 3*.@",
    ["<Right><C-O>:FungeInsertColumn<CR>9"] = "&923*.@",
    ["9<C-W><Esc>uA"] = "&23*.@",
  }) do
    open_file("enforce.bf", { "&23*.@" })
    wait_for_client()
    vim.fn.cursor(1, 1)
    feed_keys(":FungeGrid<CR>" .. keys .. "<Esc>")
    assert_equal(get_text(), expected)
  end
end)

run_test("the cursor stays on its cell when grid typing ends", function()
  open_file("stay.bf", { "" })
  wait_for_client()
  feed_keys(":FungeGrid<CR>12v<Esc>:FungeGrid<CR>.@<Esc>")
  assert_equal(get_trimmed_text(), "12v\n  .\n  @")
end)

run_test("saving with format-on-save preserves the cursor position of grid typing", function()
  open_file("save.bf", { "", "", "note  " })
  wait_for_client()
  vim.api.nvim_create_autocmd("BufWritePre", {
    buffer = 0,
    callback = function()
      vim.lsp.buf.format({ timeout_ms = TIMEOUT_MS })
    end,
  })
  feed_keys(":FungeGrid<CR>1234v<Cmd>silent write<CR>.<Esc>")
  assert_equal(get_text(), "1234v\n    .\nnote")
end)

run_test("a block is cut leaving blanks, and pasted overwriting", function()
  open_file("block.bf", { "abcd", "e", "fghi" })
  wait_for_client()
  feed_keys("gg0l<C-v>jjld")
  assert_equal(get_trimmed_text(), "a  d\ne\nf  i")
  feed_keys("gg0jlllp")
  assert_equal(get_trimmed_text(), "a  d\ne  bc\nf\n   gh")
  feed_keys("u")
  assert_equal(get_trimmed_text(), "a  d\ne\nf  i")
end)

run_test("funge.toml follows a refactoring, its undo and redo, and is written with the program", function()
  vim.fn.mkdir(vim.fs.joinpath(directory, "named"))
  local config_path = vim.fs.joinpath(directory, "named", "funge.toml")
  vim.fn.writefile({ '[programs."a.bf"]', 'names = ["0,2 total"] # sum' }, config_path)
  open_file("named/a.bf", { "&02p02g2*v", "       @.<", "n" })
  wait_for_client()
  local function get_rows()
    return { get_text(vim.fn.bufnr(config_path)):match("0,(%d)"), vim.fn.readfile(config_path)[2]:match("0,(%d)") }
  end
  feed_keys("j\\r")
  wait_for_value(get_rows, { "3", "2" })
  feed_keys("\\r")
  wait_for_value(get_rows, { "4", "2" })
  feed_keys("u")
  wait_for_value(get_rows, { "3", "2" })
  vim.cmd("silent write")
  wait_for_value(get_rows, { "3", "3" })
  feed_keys("u")
  wait_for_value(get_rows, { "2", "3" })
  feed_keys("<C-r><C-r>")
  wait_for_value(get_rows, { "4", "3" })
  vim.cmd("silent edit!")
  wait_for_value(get_rows, { "3", "3" })
  wait_for_client()
  feed_keys("gg0fp")
  vim.lsp.buf.rename("count")
  wait_for_value(function()
    return vim.fn.readfile(config_path)[2]
  end, 'names = ["0,3 count"] # sum')
end)

run_test("an unnamed buffer is checked", function()
  vim.cmd("enew! | setfiletype befunge")
  vim.api.nvim_buf_set_lines(0, 0, -1, false, { "99*9*0g.@" })
  wait_for_value(get_problem_codes, { "out-of-bounds-access" })
  vim.cmd("bwipeout!")
end)

run_test("a refactoring is one undo step, and a rejected one offers the plain edit", function()
  open_file("room.bf", { "&2*.@" })
  wait_for_client()
  feed_keys("0lll3\\i")
  assert_equal({ get_text(), vim.fn.col(".") }, { "&2*   .@", 4 })
  feed_keys("u")
  assert_equal(get_text(), "&2*.@")

  open_file("refused.bf", { "&&g.v", "    @" })
  wait_for_client()
  select_item("plain edit")
  feed_keys("j\\r")
  wait_for_value(get_text, "&&g.v\n\n    @")
end)

run_test("median.b98 gets a row, a moved subroutine, and a moved and renamed variable", function()
  open_file("median.b98", vim.fn.readfile(plugin_directory .. "/test/median.b98"))
  wait_for_client()
  local function run_program()
    vim.cmd("silent write")
    return vim.system({ "funge", "run", vim.fn.expand("%") }, { stdin = "5\n-3\n12\n7\n-20\n" }):wait().stdout
  end
  local expected = run_program()
  local function assert_refactoring(keys, expected_pattern)
    local old_text = get_text()
    feed_keys(keys)
    wait_for_value(function()
      return get_text() ~= old_text and get_text():find(expected_pattern) ~= nil
    end, true)
    assert_equal(run_program(), expected)
  end
  assert_refactoring("5G\\r", "0d1C")
  assert_refactoring("14G0<C-v>$\\m<Down><Right><Right><CR>", "\n  >:1%-")
  assert_refactoring("1G0fp\\m<Down><Down><Down><CR>", "")
  feed_keys("1G0fp")
  vim.lsp.buf.rename("count")
  wait_for_value(function()
    return get_text():match("count")
  end, "count")
  assert_equal(run_program(), expected)
end)

run_test(":FungeRun runs in a terminal", function()
  open_file("run it.bf", { "&2*.@" })
  vim.cmd.FungeRun()
  vim.fn.chansend(vim.bo.channel, "617\n")
  wait_for_value(function()
    return get_text():match("1234")
  end, "1234")
  vim.cmd("stopinsert | close!")
end)

run_test(":FungeRun reads an input file", function()
  open_file("with input.bf", { "&2*.@" })
  vim.fn.writefile({ "2839" }, vim.fn.expand("%:p:r") .. ".in")
  vim.cmd("FungeRun --input %:p:r.in")
  wait_for_value(function()
    return get_text():match("5678")
  end, "5678")
  vim.cmd("stopinsert | close!")
end)

run_test(":checkhealth finds the executable, or prints installation instructions", function()
  for path, expected in pairs({ funge = "OK funge %d", ["no-such-program"] = "cargo install" }) do
    vim.g.funge = { path = path }
    vim.cmd("silent checkhealth funge")
    assert(get_text():find(expected), get_text())
  end
end)

run_test(":help funge works with only the plug-in's directory, and its tags are current", function()
  vim.fn.mkdir(directory .. "/doc")
  vim.uv.fs_copyfile(plugin_directory .. "/doc/funge.txt", directory .. "/doc/funge.txt")
  vim.cmd.helptags(directory .. "/doc")
  local is_current = vim.fn.readblob(directory .. "/doc/tags") == vim.fn.readblob(plugin_directory .. "/doc/tags")
  assert(is_current, "run :helptags editors/nvim/doc")
  vim.cmd.help("funge")
  assert_equal(vim.fs.basename(vim.api.nvim_buf_get_name(0)), "funge.txt")
end)

vim.cmd.cquit({ count = failure_count, bang = true })
