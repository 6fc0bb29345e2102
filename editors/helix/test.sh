#!/usr/bin/env bash
# Drives Helix in tmux with languages.toml. Needs hx, tmux and funge on PATH.
set -euo pipefail

temp_dir=$(mktemp -d)
run_tmux() { tmux -u -S "$temp_dir/tmux" -f /dev/null "$@"; }
trap 'run_tmux kill-server; rm -rf "$temp_dir"' EXIT

# Waits until the screen, with its colour codes, matches a pattern.
wait_for_pattern() {
  for _ in $(seq 600); do
    if grep -qP "$2" <<<"$(run_tmux capture-pane -ep)"; then
      echo "ok    $1"
      return
    fi
    sleep 0.2
  done
  run_tmux capture-pane -ep
  echo "FAIL  $1"
  exit 1
}

mkdir "$temp_dir/helix"
cp "$(dirname "$0")/languages.toml" "$temp_dir/helix/"
printf '67*99*9*0g..@ note\n' >"$temp_dir/a.bf"
XDG_CONFIG_HOME=$temp_dir XDG_CACHE_HOME=$temp_dir COLORTERM=truecolor run_tmux new-session -d -x 120 -y 30 -c "$temp_dir" 'hx a.bf'

wait_for_pattern "dead cells are dimmed" '\x1b\[(\d+;)?2m(\x1b\[[\d;:]*m)*note'
run_tmux send-keys 2 l Space k
wait_for_pattern "hover shows the stack" 'gives.*42'
run_tmux send-keys Space a
wait_for_pattern "refactorings are code actions" 'Make room for 1 cell'
run_tmux send-keys Enter
wait_for_pattern "a refactoring changes the text" 'a\.bf *\[\+\]'
run_tmux send-keys Space d
wait_for_pattern "the bounds warning is listed" 'out-of-bounds'
