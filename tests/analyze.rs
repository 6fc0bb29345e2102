//! `funge analyze`, and the cell classes of `cases/cells.jsonl`.

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};

fn run_analyze(source: &str, arguments: &[&str]) -> String {
    let mut command = cargo_bin_cmd!("funge");
    command.args(["analyze", "-"]).args(arguments).env_remove("CLICOLOR_FORCE").write_stdin(source);
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

fn analyze_to_json(source: &str, dialect: &str) -> Value {
    serde_json::from_str(&run_analyze(source, &["--format", "json", "--dialect", dialect])).unwrap()
}

#[test]
fn cell_classes_match_cases() {
    let mut failures = Vec::new();
    for line in include_str!("cases/cells.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let get_field = |key: &str| case[key].as_str().unwrap();
        let cells = analyze_to_json(get_field("source"), get_field("dialect"))["cells"].take();
        let is_match = get_field("cells").split('\n').enumerate().all(|(y, row)| {
            let actual_row =
                cells[y].as_str().unwrap_or_default().chars().chain(std::iter::repeat(' '));
            row.chars().zip(actual_row).all(|(expected, symbol)| match expected {
                ' ' => true,
                '*' => "xs?".contains(symbol),
                _ => expected == symbol,
            })
        });
        failures.extend((!is_match).then(|| format!("{line}\n  got {cells}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn json_lists_playfield_rows_and_accesses() {
    let report = analyze_to_json("32g@ no", "93");
    assert_eq!((&report["dialect"], &report["exact"]), (&json!("93"), &json!(true)));
    assert_eq!(report["cells"].as_array().unwrap().len(), 25);
    assert_eq!(report["cells"].as_array().unwrap()[..3], ["xxxx ..", "", "   d"]);
    assert_eq!(report["accesses"][0]["position"], json!([2, 0]));
    assert_eq!(report["accesses"][0]["targets"], json!([{ "from": [3, 2], "to": [3, 2] }]));
}

#[test]
fn json_flow_lists_straight_runs() {
    let report = analyze_to_json("&#v_00g@\n  @", "93");
    let runs = report["flow"].as_array().unwrap().iter();
    let runs = runs.map(|it| json!(["position", "end", "steps"].map(|field| &it[field])));
    let runs: Vec<Value> = runs.collect();
    let get_run = |index: &Value| &runs[index.as_u64().unwrap() as usize];
    assert_eq!((runs.len(), &runs[0]), (4, &json!([[0, 0], [3, 0], 3])));
    let east_run = get_run(&report["accesses"][0]["run"]);
    assert_eq!(east_run, &json!([[4, 0], [7, 0], 4]));
    assert!(
        report["flow"][0]["next"].as_array().unwrap().iter().any(|next| get_run(next) == east_run)
    );
}

#[test]
fn trefunge_json_has_layers() {
    assert_eq!(analyze_to_json("h1\x0c@", "trefunge")["layers"], json!([["x."], ["x"]]));
}

#[test]
fn plain_text_shows_classes_and_precision_loss() {
    let text = run_analyze("&&g.@ \x1b[1m", &[]);
    assert!(text.contains("0 | &&g.@ ·[1m\n  | xxxxx ????\n"), "{text}");
    assert!(text.contains("-:1:3 (2, 0) `g`: "), "{text}");
}

#[test]
fn legend_counts_displayed_classes() {
    // The reads cover blanks, a digit, cells past the end of a row, and an empty row.
    for source in ["\"a b\"&a%1g&a%2g  @ no\n  7 \n\n  ", "&&g.@ what"] {
        let text = run_analyze(source, &["--dialect", "98"]);
        let symbols = String::from_iter(text.lines().filter_map(|line| line.strip_prefix("  |")));
        for (symbol, name) in
            [('x', "code"), ('s', "string"), ('d', "data"), ('.', "dead"), ('?', "unproved")]
        {
            let entry =
                text.lines().find_map(|line| line.strip_prefix(&format!("{symbol} {name}")));
            let count = entry.unwrap().split_whitespace().next().unwrap();
            assert_eq!(count, symbols.matches(symbol).count().to_string(), "{name}\n{text}");
        }
    }
}

#[test]
fn coloured_text_omits_class_symbols() {
    let mut command = cargo_bin_cmd!("funge");
    command.args(["analyze", "-"]).env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR");
    let text = String::from_utf8(command.write_stdin("\"hi\"@").unwrap().stdout).unwrap();
    assert!(text.contains("\x1b[32mhi") && !text.contains("xssxx"), "{text}");
}

#[test]
fn svg_escapes_program_text() {
    let svg = run_analyze("00g@<&\x01", &["--format", "svg"]);
    for fragment in
        [r#"class="code">g<"#, r#"class="dead">&lt;<"#, ">&amp;<", ">·<", r#"class="read""#]
    {
        assert!(svg.contains(fragment), "{fragment}\n{svg}");
    }
}

#[test]
fn empty_program_supports_every_format() {
    assert!(run_analyze("", &["--dialect", "98"]).contains("x code"));
    assert!(run_analyze("", &["--format", "svg"]).ends_with("</svg>\n"));
    assert_eq!(analyze_to_json("", "98")["cells"], json!([]));
}
