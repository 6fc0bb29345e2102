-- Starts Neovim with the plug-in. Each line of standard input is an API call to it, as a JSON array.
local plugin_directory = vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(arg[0])))
local add_plugin = "set runtimepath^=" .. vim.fn.fnameescape(plugin_directory)
local command = { vim.v.progpath, "--clean", "-n", "--embed", "--headless", "--cmd", add_plugin }
local channel = vim.fn.jobstart(command, { rpc = true })
for line in io.stdin:lines() do
  io.stdout:write(vim.json.encode({ pcall(vim.rpcrequest, channel, unpack(vim.json.decode(line))) }), "\n")
  io.stdout:flush()
end
vim.fn.jobstop(channel)
