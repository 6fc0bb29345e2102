//! The launch arguments that open a failing test.

use serde_json::json;

use crate::editor::Editor;

#[test]
fn launch_reads_an_input_file_and_stops_at_a_step() {
    let mut editor = Editor::new("a.bf", "&>:.1-:v\n ^     _@\n", &[]);
    std::fs::write(editor.directory.path().join("a.in"), "3\n").unwrap();
    editor.launch(json!({ "inputFile": "a.in", "stopAtStep": 12 }));
    assert_eq!(editor.wait_for_event("stopped")["reason"], "step");
    assert_eq!(editor.output, "3 ");
    editor.resume("stepIn");
    assert_eq!(editor.output, "3 2 ");
}
