use serde_json::{Value, json};

use crate::editor::Editor;

const COUNTDOWN: &str = "5>:.1-:v\n ^     _@";

#[test]
fn stops_at_breakpoint_steps_back_and_shows_stack() {
    let mut editor = Editor::open("a.bf", "98*  1+,@");
    editor.set_breakpoints(json!([{ "line": 1, "column": 8 }]));
    assert_eq!(editor.resume("continue"), "breakpoint 1:8");
    assert_eq!(editor.list_variables("Stack"), ["[0] 73 'I'"]);
    assert_eq!(editor.resume("stepBack"), "step 1:7");
    assert_eq!(editor.list_variables("Stack"), ["[0] 1", "[1] 72 'H'"]);
    assert_eq!(editor.resume("stepBack"), "step 1:6");
    assert_eq!(editor.resume("stepBack"), "step 1:3");
    assert_eq!(editor.resume("reverseContinue"), "entry 1:1");
    editor.set_breakpoints(json!([]));
    assert_eq!(editor.run_to_end(), 0);
    assert_eq!(editor.output, "I");
    editor.wait_for_event("terminated");
    editor.request("disconnect", json!({}));
    assert!(editor.adapter.wait().unwrap().success());
}

#[test]
fn conditions_and_hit_counts_apply_in_reverse_without_repeated_output() {
    let mut editor = Editor::open("a.bf", COUNTDOWN);
    let breakpoints = editor.set_breakpoints(json!([
        { "line": 1, "column": 4, "condition": "top == 4" },
        { "line": 1, "column": 5, "hitCondition": "4" },
        { "line": 1, "column": 6, "condition": "top ==" },
        { "line": 9 },
    ]));
    let verified: Vec<_> =
        breakpoints.as_array().unwrap().iter().map(|it| &it["verified"]).collect();
    assert_eq!(verified, [true, true, false, false]);
    assert_eq!(editor.resume("continue"), "breakpoint 1:4");
    assert_eq!(editor.resume("continue"), "breakpoint 1:5");
    assert_eq!(editor.resume("reverseContinue"), "breakpoint 1:4");
    assert_eq!(editor.list_variables("Input and output")[1], "output \"5 \"");
    assert!(editor.console.contains("its condition `top ==` is invalid"), "{}", editor.console);
    assert_eq!(editor.resume("continue"), "breakpoint 1:5");
    assert_eq!(editor.evaluate_in_repl("top"), "2");
    editor.run_to_end();
    assert_eq!(editor.output, "5 4 3 2 1 ");
}

#[test]
fn line_breakpoint_before_launch_stops_on_row_entry() {
    let mut editor = Editor::new("a.bf", COUNTDOWN, &[]);
    editor.set_breakpoints(json!([{ "line": 1 }]));
    editor.launch(json!({}));
    assert_eq!(editor.wait_for_stop(), "breakpoint 1:1");
    assert_eq!(editor.resume("continue"), "breakpoint 1:2");
    assert_eq!(editor.resume("stepOut"), "step 2:8");
}

#[test]
fn columns_count_utf16_units_in_any_encoding() {
    let text = "\u{feff}#!/bin/funge\r\n\"😀é\"1@\r\n";
    let utf_16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf_16] {
        let mut editor = Editor::open("a.bf", bytes);
        editor.set_breakpoints(json!([{ "line": 2, "column": 6 }]));
        assert_eq!(editor.resume("continue"), "breakpoint 2:6");
        assert_eq!(editor.evaluate_in_repl("x"), "8");
    }
}

#[test]
fn watchpoint_stops_after_write_and_before_it_in_reverse() {
    let mut editor = Editor::open("a.bf", "\"@\"90p1.. 2.@");
    let info = editor.request("dataBreakpointInfo", json!({ "name": "cell(9, 0)" }));
    editor.request("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": info["dataId"] }] }));
    assert_eq!(editor.resume("continue"), "data breakpoint 1:7");
    assert_eq!(editor.list_variables("Changed cells"), ["(9, 0) 64 '@'"]);
    let cell = json!({ "x": 9, "y": 0, "z": 0, "line": 1, "column": 10, "value": 64, "text": "@" });
    assert_eq!(editor.state["cells"], json!([cell]));
    assert_eq!(editor.resume("reverseContinue"), "data breakpoint 1:6");
    assert_eq!(editor.state["cells"], json!([]));
}

#[test]
fn state_edits_affect_later_execution() {
    let mut editor = Editor::open("a.bf", "12+.@");
    editor.resume("next");
    editor.resume("next");
    let stack = editor.find_scope("Stack");
    editor.request(
        "setVariable",
        json!({ "variablesReference": stack, "name": "[1]", "value": "'a'" }),
    );
    assert_eq!(editor.evaluate_in_repl("cell(2, 0) = '*' + 256"), "42 '*'");
    assert_eq!(editor.send("evaluate", json!({ "expression": "pop" }))["success"], false);
    editor.run_to_end();
    assert_eq!(editor.output, "194 ");
}

#[test]
fn pauses_during_input_and_prompts_once() {
    let mut editor = Editor::open("a.bf", "70/.&.~.~.@");
    editor.request("continue", json!({ "threadId": 1 }));
    editor.wait_for_event("funge/input");
    assert_eq!(editor.resume("pause"), "pause 1:3");
    editor.request("continue", json!({ "threadId": 1 }));
    editor.wait_for_event("funge/input");
    editor.evaluate_in_repl("8");
    editor.wait_for_event("funge/input");
    editor.request("funge/input", json!({ "text": "4" }));
    editor.wait_for_event("funge/input");
    editor.request("funge/input", json!({ "text": "2x", "end": true }));
    editor.wait_for_event("terminated");
    assert_eq!(editor.output, "What do you want 7/0 to be? 8 42 120 -1 ");
}

#[test]
fn pauses_infinite_loop() {
    let mut editor = Editor::open("a.bf", ">");
    editor.request("continue", json!({ "threadId": 1 }));
    assert_eq!(editor.resume("pause"), "pause 1:1");
    assert_ne!(editor.state["steps"], 0);
}

#[test]
fn stops_before_uninterruptible_k_unless_no_debug() {
    let program = "ff*:*:*k@";
    let mut editor = Editor::open("a.b98", program);
    editor.request("continue", json!({ "threadId": 1 }));
    let warning = "this will repeat 2562890625 times, and cannot be paused";
    assert_eq!(editor.wait_for_event("stopped")["description"], warning);
    assert_eq!(editor.run_to_end(), 0);

    let mut editor = Editor::new("a.b98", program, &[]);
    editor.launch(json!({ "noDebug": true }));
    assert_eq!(editor.wait_for_event("exited")["exitCode"], 0);
}

#[test]
fn threads_step_individually_and_show_stack_stacks() {
    let mut editor = Editor::open("a.b98", "0{7t123@");
    (0..4).for_each(|_| _ = editor.resume("next"));
    assert_eq!(editor.request("threads", Value::Null)["threads"][1]["id"], 2);
    assert_eq!(editor.resume("next"), "step 1:6");
    assert_eq!(editor.list_variables("Stack stack"), ["[0] depth 2", "[1] depth 2"]);
    assert_eq!(editor.resume("stepBack"), "step 1:5");
    assert_eq!(editor.list_variables("Stack"), ["[0] 7"]);
}

#[test]
fn steps_back_from_limits_warnings_and_exit() {
    let mut editor = Editor::new("a.bf", "1q.@", &[]);
    editor.request("setExceptionBreakpoints", json!({ "filters": ["warnings", "end"] }));
    editor.launch(json!({}));
    assert_eq!(editor.wait_for_stop(), "exception 1:3");
    assert!(editor.console.contains("a.bf:1:2 (1, 0): `q` is not"), "{}", editor.console);
    assert_eq!(editor.resume("continue"), "pause 1:4");
    assert_eq!(editor.resume("stepBack"), "step 1:4");

    let mut editor = Editor::new("a.bf", "123", &[]);
    editor.launch(json!({ "maxSteps": 4, "dialect": 98 }));
    assert_eq!(editor.wait_for_stop(), "exception 1:2");
    assert_eq!(editor.run_to_end(), 124);
}

#[test]
fn only_flags_grant_permissions_and_replay_skips_file_writes() {
    let program = "110000\"f\"#@o\"ko\",,@";
    let mut editor = Editor::new("a.b98", program, &[]);
    editor.launch(json!({ "allowAll": true, "permissions": ["write"], "args": ["-A"] }));
    editor.wait_for_event("terminated");
    assert!(editor.console.contains("--allow-write"), "{}", editor.console);
    assert!(!editor.directory.path().join("f").exists());

    let mut editor = Editor::new("a.b98", program, &["--allow-write"]);
    editor.request("setExceptionBreakpoints", json!({ "filters": ["end"] }));
    editor.launch(json!({}));
    editor.wait_for_stop();
    std::fs::remove_file(editor.directory.path().join("f")).unwrap();
    editor.resume("reverseContinue");
    editor.resume("continue");
    assert_eq!(editor.output, "ok");
    assert!(!editor.directory.path().join("f").exists());
}

#[test]
fn reports_input_wait_with_position() {
    let mut editor = Editor::open("a.bf", "1.&@");
    editor.request("continue", json!({ "threadId": 1 }));
    editor.wait_for_event("funge/input");
    assert!(editor.console.starts_with("\nWaiting for input."), "{}", editor.console);
    assert_eq!(editor.state["pointers"][0]["x"], 2);
}

#[test]
fn sends_running_event_after_continue() {
    let mut editor = Editor::open("a.bf", ">");
    editor.request("continue", json!({ "threadId": 1 }));
    assert_eq!(editor.wait_for_event("funge/running"), json!({}));
}

#[test]
fn breakpoint_kinds_are_independent() {
    let mut editor = Editor::open("a.bf", "1.2,3.4:5@");
    editor.evaluate_in_repl("break :");
    editor.set_breakpoints(json!([{ "line": 1, "column": 3 }]));
    let names = json!([{ "name": ".", "hitCondition": "2" }, { "name": "1:9" }, { "name": "no" }]);
    let response = editor.request("setFunctionBreakpoints", json!({ "breakpoints": names }));
    assert_eq!(response["breakpoints"][2]["verified"], false);
    assert_eq!(editor.resume("continue"), "breakpoint 1:3");
    editor.set_breakpoints(json!([]));
    for column in [6, 8, 9] {
        assert_eq!(editor.resume("continue"), format!("breakpoint 1:{column}"));
    }
}

#[test]
fn sets_ip_position_and_direction() {
    let mut editor = Editor::open("a.bf", "1.2.3.@");
    let location = json!({ "source": { "path": editor.program }, "line": 1, "column": 5 });
    let target = editor.request("gotoTargets", location)["targets"][0]["id"].take();
    editor.request("goto", json!({ "threadId": 1, "targetId": target }));
    assert_eq!(editor.wait_for_stop(), "goto 1:5");
    let ip_scope = editor.find_scope("Pointer");
    let arguments =
        json!({ "variablesReference": ip_scope, "name": "direction", "value": "-1, 0" });
    assert_eq!(editor.request("setVariable", arguments)["value"], "west");
    editor.run_to_end();
    assert_eq!(editor.output, "3 2 ");
}

#[test]
fn lists_sets_and_watches_array_named_in_config() {
    let mut editor = Editor::new("a.bf", "0>::3p1+:3-v\n ^         _@", &[]);
    let names = "[programs.\"a.bf\"]\nnames = [\"0,3 list\"]\n";
    std::fs::write(editor.directory.path().join("funge.toml"), names).unwrap();
    editor.launch(json!({ "stopOnEntry": true }));
    editor.wait_for_stop();
    let parent = editor.find_scope("Variables");
    let info = editor
        .request("dataBreakpointInfo", json!({ "variablesReference": parent, "name": "list" }));
    editor.request("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": info["dataId"] }] }));
    (0..2).for_each(|_| assert_eq!(editor.resume("continue"), "data breakpoint 1:7"));
    let list =
        editor.request("evaluate", json!({ "expression": "list" }))["variablesReference"].take();
    editor.request(
        "setVariable",
        json!({ "variablesReference": list, "name": "[2]", "value": "'a'" }),
    );
    assert_eq!(editor.list_variables("Variables"), ["list [0, 1, 97]"]);
}
