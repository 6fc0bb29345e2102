// node --test editors/nvim/test/typing.test.mjs, with nvim and funge on PATH.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import {
  ARROW_KEYS,
  CHARACTERS,
  DELTAS,
  INITIAL_TEXT,
  runRandomInputs,
  SEEDS,
  waitUntil,
} from "../../typing-model.mjs";

const KEYS_BY_KIND = {
  passCell: ["<CR>"],
  revertKey: ["<BS>", "<C-H>"],
  deleteCells: ["<Del>"],
  toggleText: ["<Insert>"],
  clearAnchor: ["<Tab>"],
};
const EDITING_KEYS = [
  ...["<C-W>", "<C-U>", "<C-T>", "<C-D>", "<C-J>", "<C-S-BS>", "<C-Del>", "<S-CR>", "<C-CR>"],
  ...["dd", "J", ">>", "D", "dG", ":t.<CR>"].map((command) => `<C-O>${command}`),
];

const READ_STATE = `
  local cursor, is_protected = vim.fn.getcurpos(), false
  local x, y = cursor[3] + cursor[4] - 1, cursor[2] - 1
  local namespace = vim.api.nvim_create_namespace("funge.grid")
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })) do
    is_protected = is_protected or vim.tbl_get(mark[4], "virt_text", 1, 2) == "FungeProtected"
    for index, chunks in ipairs(mark[4].virt_lines or {}) do
      if vim.tbl_get(chunks, 2, 2) == "FungeGridCursor" then
        x, y = #chunks[1][1], mark[2] + index
      end
    end
  end
  local text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\\n") .. "\\n"
  return { text = text, cursor = { x, y }, isProtected = is_protected, status = vim.b.funge_grid }`;

const directory = mkdtempSync(join(tmpdir(), "funge-nvim-"));
const bridge = spawn("nvim", ["--clean", "-l", join(import.meta.dirname, "rpc_bridge.lua")], {
  stdio: ["pipe", "pipe", "inherit"],
});
const replies = createInterface(bridge.stdout)[Symbol.asyncIterator]();
after(() => {
  bridge.stdin.end();
  rmSync(directory, { recursive: true });
});

async function callApi(...call) {
  bridge.stdin.write(`${JSON.stringify(call)}\n`);
  const [succeeded, result] = JSON.parse((await replies.next()).value);
  assert(succeeded, result);
  return result;
}

const sendKeys = (keys) => callApi("nvim_input", keys);
const readState = () => callApi("nvim_exec_lua", READ_STATE, []);
const createKeyInput = (name, kind, argument) => ({
  name,
  kind,
  argument,
  send: () => sendKeys(name),
});

let idleCount = 0;
async function waitForIdle() {
  await sendKeys(`<Cmd>let g:idle_count = ${++idleCount}<CR>`);
  await waitUntil(
    async () => assert.equal(await callApi("nvim_get_var", "idle_count"), idleCount),
    1,
  );
  assert.equal(await callApi("nvim_get_vvar", "errmsg"), "");
}

async function clickCell([x, y]) {
  const { row, col } = await callApi("nvim_call_function", "screenpos", [0, y + 1, 1]);
  for (const action of ["press", "release"])
    await callApi("nvim_input_mouse", "left", action, "", 0, row - 1, col - 1 + x);
}

function pickInputs({ pickIndex, pickItem }, model) {
  const direction = pickItem(Object.keys(DELTAS));
  const character = pickItem(CHARACTERS);
  const typeCharacter = () => [
    createKeyInput(
      character.replace("<", "<lt>").replace(" ", "<Space>"),
      "typeCharacter",
      character,
    ),
  ];
  const kind = pickItem(Object.keys(KEYS_BY_KIND));
  const cell = [pickIndex(14), pickIndex(Math.min(6, model.text.split("\n").length - 1))];
  const block = pickItem(["12\n34", "5 6", "$"]);
  const symbol = pickItem("0123456789");
  return pickItem([
    ...Array(6).fill(typeCharacter),
    () => [createKeyInput(pickItem(KEYS_BY_KIND[kind]), kind)],
    () => [createKeyInput(pickItem(KEYS_BY_KIND[kind]), kind)],
    () => [createKeyInput(`<${ARROW_KEYS[direction]}>`, "moveBy", DELTAS[direction])],
    () => [createKeyInput(`<M-${ARROW_KEYS[direction]}>`, "turnCursor")],
    () => [createKeyInput(pickItem(EDITING_KEYS), "rejectChangeOrMove")],
    () => [createKeyInput(pickItem(EDITING_KEYS) + pickItem(EDITING_KEYS), "rejectChangeOrMove")],
    () => [createKeyInput("<C-O>u", "undoEdit")],
    () => [createKeyInput("<C-O>u", "undoEdit"), createKeyInput("<C-O><C-R>", "redoEdit")],
    () => [createKeyInput("<C-O><C-R>", "redoEdit")],
    () => [{ ...createKeyInput("<C-O>:silent write<CR>", "keepState"), isSave: true }],
    () =>
      `${cell}` === `${model.cursor}` || !model.cursor
        ? []
        : [{ name: `click(${cell})`, kind: "moveTo", argument: cell, send: () => clickCell(cell) }],
    () => [
      {
        name: `paste(${JSON.stringify(block)})`,
        kind: "pasteText",
        argument: block,
        send: () => callApi("nvim_paste", block, false, -1),
      },
    ],
    // A digraph, a character code, a register and a completion each insert without a mapping.
    () => [createKeyInput("<C-K>DO", "typeCharacter", "$")],
    () => [createKeyInput("<C-V>042", "typeCharacter", "*")],
    () => [createKeyInput(`<C-R>=${symbol}<CR>`, "typeCharacter", symbol)],
    () => [
      createKeyInput(
        `<Cmd>call complete(col('.'), ['${symbol}', '+'])<CR><C-Y>`,
        "typeCharacter",
        symbol,
      ),
    ],
  ])();
}

for (const seed of SEEDS) {
  test(`random inputs with seed ${seed} agree with the model`, async () => {
    const path = join(directory, `${seed}.bf`);
    writeFileSync(path, INITIAL_TEXT);
    await sendKeys(
      `<C-\\><C-N>:set mousetime=0 lines=99 columns=200 | silent edit! ${path}<CR>:FungeGrid<CR>`,
    );
    await waitForIdle();
    await runRandomInputs(seed, {
      pickInputs,
      readState,
      waitForIdle,
      readFile: () => readFileSync(path, "utf8"),
    });
  });
}
