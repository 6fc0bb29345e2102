-- nvim --clean --headless -l editors/nvim/test/dap.lua, with funge on PATH and NVIM_DAP set to
-- a checkout of nvim-dap.
vim.opt.runtimepath:prepend({ vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0]))), assert(vim.env.NVIM_DAP) })
vim.o.showmode = false
vim.cmd("filetype plugin on | runtime plugin/funge.lua plugin/dap.lua")

local dap = require("dap")
local TIMEOUT_MS = 120000
local directory = vim.fn.tempname()
vim.fn.mkdir(directory)
local program

local function wait_for_value(read, expected)
  vim.wait(TIMEOUT_MS, function()
    return vim.deep_equal(read(), expected)
  end, 20)
  assert(vim.deep_equal(read(), expected), ("actual %s, expected %s"):format(vim.inspect(read()), vim.inspect(expected)))
end

local function open_file(name, lines)
  local path = vim.fs.joinpath(directory, name)
  vim.fn.writefile(lines, path)
  vim.cmd("silent edit! " .. vim.fn.fnameescape(path))
  program = vim.api.nvim_get_current_buf()
end

local function get_frame_names()
  local session = dap.session()
  local thread = session and session.stopped_thread_id and session.threads[session.stopped_thread_id]
  return vim.tbl_map(function(frame)
    return frame.name:match("^.*%(%d+, %d+%)")
  end, thread and thread.frames or {})
end

local function assert_stops_at(resume, ...)
  resume()
  wait_for_value(get_frame_names, { ... })
end

local function get_overlays()
  local namespace, overlays = vim.api.nvim_create_namespace("funge.state"), {}
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(program, namespace, 0, -1, { details = true })) do
    local column = mark[3]
    for _, chunk in ipairs(mark[4].virt_text) do
      table.insert(overlays, chunk[2] and ("%s %d,%d %s"):format(chunk[1], column, mark[2], chunk[2]))
      column = column + #chunk[1]
    end
  end
  return overlays
end

local function wait_for_repl_text(text)
  wait_for_value(function()
    local buffer = vim.iter(vim.fn.tabpagebuflist()):find(function(buffer)
      return vim.bo[buffer].filetype == "dap-repl"
    end)
    local repl_text = buffer and table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n") or ""
    return repl_text:find(text, 1, true) and text or repl_text
  end, text)
end

local pass_count, failure_count = 0, 0
local function run_test(name, body)
  local is_ok, traceback = xpcall(body, debug.traceback)
  print((is_ok and "ok      " or "FAILED  ") .. name .. "\n" .. (traceback or ""))
  pass_count, failure_count = pass_count + (is_ok and 1 or 0), failure_count + (is_ok and 0 or 1)
  if dap.session() then
    dap.terminate()
  end
  wait_for_value(dap.session, nil)
  wait_for_value(get_overlays, {})
  dap.repl.close()
end

run_test("a program that waits for input reports it, marks its position, and reads the REPL", function()
  open_file("input.bf", { "1.&3*.@" })
  assert_stops_at(dap.continue, "(0, 0)")
  dap.continue()
  wait_for_repl_text("Waiting for input")
  wait_for_value(get_overlays, { "& 2,0 FungePointer1" })
  wait_for_value(function()
    return vim.bo.filetype
  end, "dap-repl")
  wait_for_value(function()
    return vim.b[program].funge_status
  end, "(2, 0)  dialect 93")
  dap.repl.execute("111")
  wait_for_repl_text("333")
end)

run_test("a cell breakpoint stops the run, rewritten cells are drawn, and reverse steps work", function()
  open_file("rewrite.bf", { '"@"94+0p1.' })
  vim.api.nvim_win_set_cursor(0, { 1, 8 })
  vim.cmd("FungeBreak")
  assert_stops_at(dap.continue, "(0, 0)")
  assert_stops_at(dap.continue, "(8, 0)")
  wait_for_value(get_overlays, { "1 8,0 FungePointer1", "@ 13,0 FungeRewritten" })
  assert_stops_at(dap.step_back, "(7, 0)")
  wait_for_value(get_overlays, { "p 7,0 FungePointer1" })
  assert_stops_at(dap.reverse_continue, "(0, 0)")
  wait_for_value(vim.fn.getcurpos, { 0, 1, 1, 0, 1 })
end)

run_test("each thread has a distinct colour", function()
  open_file("threads.b98", { "t12@43" })
  assert_stops_at(dap.continue, "(0, 0)")
  assert_stops_at(dap.step_into, "(1, 0)")
  wait_for_value(get_overlays, { "1 1,0 FungePointer1", "4 4,0 FungePointer2" })
end)

run_test("an instruction breakpoint stops the run, calls are frames, and variables have names", function()
  open_file("calls.b98", { '"RBUS"4(010C010C03g.@', "703p0R", "", "", "funge: name(0,1 store) name(0,3 total)" })
  vim.cmd("silent FungeBreak C")
  assert_stops_at(dap.continue, "(0, 0)")
  assert_stops_at(dap.continue, "(11, 0)")
  assert_stops_at(dap.step_over, "(12, 0)")
  assert_stops_at(dap.continue, "(15, 0)")
  vim.cmd("silent FungeBreak C")
  assert_stops_at(dap.step_into, "store at (0, 1)", "main at (15, 0)")
  assert_stops_at(dap.step_out, "(16, 0)")
  wait_for_value(function()
    return vim.tbl_get(dap.session().current_frame, "scopes", 2, "variables", 1, "name")
  end, "total")
  dap.repl.execute("total * 1000")
  wait_for_repl_text("7000")
end)

run_test("the instruction pointer jumps to the cursor and changes direction", function()
  open_file("jump.bf", { "1.2.3.@" })
  assert_stops_at(dap.continue, "(0, 0)")
  vim.api.nvim_win_set_cursor(0, { 1, 4 })
  assert_stops_at(dap.goto_, "(4, 0)")
  dap.repl.execute("face west")
  assert_stops_at(dap.step_over, "(3, 0)")
  dap.continue()
  wait_for_repl_text("3 2")
end)

print(("%d passed, %d failed\n"):format(pass_count, failure_count))
os.exit(failure_count == 0 and 0 or 1)
