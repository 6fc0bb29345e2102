use std::io::{BufRead, BufReader};
use std::process::Stdio;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

struct TestProject(TempDir);

impl TestProject {
    fn with_files(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn create_command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_funge"));
        command.current_dir(&self.0).args(arguments.split(' ')).env("NO_COLOR", "1");
        command
    }

    /// Returns the exit status, standard output and standard error.
    fn run(&self, arguments: &str) -> (i32, String, String) {
        let output = self.create_command(arguments).output().unwrap();
        let decode = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), decode(output.stdout), decode(output.stderr))
    }

    fn run_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(arguments).1).unwrap()
    }

    fn list_rules(&self, arguments: &str) -> Vec<String> {
        let findings = self.run_json(&format!("check --format json {arguments}"));
        findings.as_array().unwrap().iter().map(|it| it["rule"].as_str().unwrap().into()).collect()
    }
}

#[test]
fn cases_report_expected_rules() {
    for line in include_str!("cases/lint.jsonl")
        .lines()
        .chain(include_str!("cases/mutations.jsonl").lines())
    {
        let case: Value = serde_json::from_str(line).unwrap();
        let project = TestProject::with_files(&[("case", case["source"].as_str().unwrap())]);
        let rules =
            project.list_rules(&format!("--dialect {} case", case["dialect"].as_str().unwrap()));
        match case["rules"] == json!(["any"]) {
            true => assert_eq!(rules.len(), 1, "{}: {rules:?}", case["name"]),
            false => assert_eq!(json!(rules), case["rules"], "{}", case["name"]),
        }
    }
}

#[test]
fn renders_finding_with_source_snippet() {
    let project = TestProject::with_files(&[("a.bf", "\"d\":*01pv\n   @.g10<\n")]);
    let expected = "\
warning[value-truncated]: 10000 is stored in a cell, and is read back as 16
  ┌─ a.bf:1:8
  │
1 │ \"d\":*01pv
  │        ^ at (7, 0): a cell holds -128 to 127
2 │    @.g10<
  │      - this reads 16
  │
  = help: for 64-bit cells, pass `--dialect 93-wide`, or write `funge: dialect=93-wide` in unreachable cells

";
    assert_eq!(project.run("check --dialect 93").1, expected);
}

#[test]
fn truncates_long_row_and_escapes_controls() {
    let row = format!("{:5000}\u{1b}[2J{:5000}@", "", "");
    let (_, output, _) = TestProject::with_files(&[("a.b98", &row)]).run("check");
    assert!(output.contains("a.b98:1:5001") && output.contains("·[2J"), "{output}");
    assert!(output.len() < 1000 && !output.contains('\u{1b}'), "{output}");
}

#[test]
fn json_has_line_column_and_cell_position() {
    let project = TestProject::with_files(&[("a.bf", "#!/usr/bin/env funge\n\"é\" Q@")]);
    let finding = &project.run_json("check --format json")[0];
    let fields = ["file", "severity", "line", "column", "end_line", "end_column", "x", "y"];
    assert_eq!(json!(fields.map(|it| &finding[it])), json!(["a.bf", "warning", 2, 5, 2, 6, 5, 0]));
}

#[test]
fn findings_ignore_encoding_and_line_endings() {
    let text = "v\n>1 Q.@\n";
    let project = TestProject::with_files(&[("a.bf", text)]);
    let expected = project.run("check");
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants =
        [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}")];
    for bytes in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        project.write("a.bf", bytes);
        assert_eq!(project.run("check"), expected);
    }
}

#[test]
fn exit_status_depends_on_highest_severity() {
    let project =
        TestProject::with_files(&[("hint.bf", "@ a"), ("warning.bf", "Q@"), ("error.bf", "a.@")]);
    for (arguments, status) in [
        ("--hints hint.bf", 0),
        ("warning.bf", 1),
        ("--fail-on error warning.bf", 0),
        ("--fail-on error", 1),
        ("--fail-on never", 0),
        ("--fail-on never missing.bf", 2),
        ("--select nothing", 2),
    ] {
        assert_eq!(project.run(&format!("check {arguments}")).0, status, "{arguments}");
    }
}

#[test]
fn reports_error_once_and_checks_remaining_files() {
    let project = TestProject::with_files(&[("a.bf", "Q@")]);
    std::fs::create_dir(project.0.path().join("bad")).unwrap();
    ["bad/funge.toml", "bad/b.bf", "bad/c.bf"].iter().for_each(|it| project.write(it, "tabs = 1"));
    let (status, findings, stderr) = project.run("check --format concise missing.bf . a.bf");
    assert_eq!((status, findings.lines().count()), (2, 1));
    assert_eq!(stderr.matches("tabs = 1").count(), 1, "{stderr}");
    assert!(stderr.contains("cannot read missing.bf"), "{stderr}");
}

#[test]
fn flags_override_configured_rules() {
    let config = "ignore = ['unknown-instruction']\nexclude = ['a.bf']";
    let project = TestProject::with_files(&[("a.bf", "Q07-2/0%@ a"), ("funge.toml", config)]);
    assert_eq!(project.list_rules("a.bf"), ["division-by-zero"]);
    assert_eq!(project.list_rules("--hints --ignore division-by-zero a.bf"), ["dead-cells"]);
    assert_eq!(project.list_rules("--select unknown-instruction a.bf"), ["unknown-instruction"]);
    let extended = project.list_rules("--extend-select portability a.bf");
    assert_eq!(extended, ["negative-division", "division-by-zero"]);
    assert_eq!(project.list_rules("--force-exclude a.bf"), [""; 0]);
}

#[test]
fn stdin_dialect_depends_on_filename() {
    let project = TestProject::with_files(&[]);
    let run = |arguments| {
        Command::from_std(project.create_command(arguments)).write_stdin("a.@").assert()
    };
    let finding = run("check --format concise -").code(1).get_output().stdout.clone();
    assert!(finding.starts_with(b"<stdin>:1:1: error[wrong-dialect]: "));
    run("check --stdin-filename a.b98 -").success();
}

#[cfg(unix)]
#[test]
fn escapes_file_name_in_every_format() {
    let project = TestProject::with_files(&[("::error a,b%\n\u{1b}.bf", "{@")]);
    let (_, annotation, _) = project.run("check --format github");
    assert!(annotation.starts_with("::warning file=%3A%3Aerror a%2Cb%25%0A"), "{annotation}");
    assert_eq!(annotation.lines().count(), 1);
    assert!(
        project.run("check --format concise").1.starts_with("./::error a,b%\\n\\u{1b}.bf:1:1:")
    );
    let result = &project.run_json("check --format sarif")["runs"][0]["results"][0];
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, "%3A%3Aerror%20a%2Cb%25%0A%1B.bf");
    assert!(result["message"]["text"].as_str().unwrap().starts_with("`{{`"));
}

#[test]
fn escapes_ci_commands_and_sarif_links() {
    let project = TestProject::with_files(&[("##[group].b98", r#"")b(]a["6(@"#)]);
    let (_, findings, stderr) = project.run("check --format concise . ##[missing].bf");
    assert!(findings.starts_with("##⁅group].b98:1:") && stderr.contains("##⁅missing]"));
    assert!(!(findings + &stderr).contains("##["));
    let result = &project.run_json("check --format sarif")["runs"][0]["results"][0];
    assert!(result["message"]["text"].as_str().unwrap().contains("[a\\](b)"), "{result}");
}

#[test]
fn all_commands_escape_ci_commands_in_program_text() {
    let program = "Q@##[error]##[v \n  ::error::a\n::add-mask::b ##[group]\n";
    let project = TestProject::with_files(&[
        ("a.bf", program),
        ("b.b98", "\"]rorre[##\"8k,@"),
        ("b.out", "x"),
    ]);
    for command in ["check a.bf", "analyze a.bf", "run --profile a.bf", "fmt --diff a.bf", "test"] {
        let (_, output, stderr) = project.run(command);
        let printed = output + &stderr;
        assert!(
            printed.contains("##⁅error]") && !printed.contains("##[error"),
            "{command}: {printed}"
        );
        assert!(!printed.lines().any(|line| line.trim_start().starts_with("::")), "{printed}");
        assert!(command == "test" || printed.contains("##[v"), "{command}: {printed}");
    }
}

#[test]
fn coverage_escapes_ci_commands() {
    let program = "~#@_\"##[error]\"@\n";
    let project = TestProject::with_files(&[("a.bf", program), ("a.in", "x"), ("a.out", "")]);
    let (status, printed, _) = project.run("test --coverage");
    assert!(status == 0 && printed.contains("1 │ ~#@_\"##⁅error]\"@\n"), "{printed}");
}

#[test]
fn annotation_paths_are_relative_to_repository_root() {
    let project = TestProject::with_files(&[(".git", ""), ("a.bf", "Q@")]);
    let subdirectory = project.0.path().join("below");
    std::fs::create_dir(&subdirectory).unwrap();
    project.write("below/b.bf", "Q@");
    let mut command = project.create_command("check --format github ../a.bf .");
    let printed =
        String::from_utf8(command.current_dir(subdirectory).output().unwrap().stdout).unwrap();
    let files: Vec<_> = printed.lines().filter_map(|line| line.split(',').next()).collect();
    assert_eq!(files, ["::warning file=a.bf", "::warning file=below/b.bf"]);
}

#[test]
fn sarif_lists_newline_sequences_and_normalizes_external_uri() {
    let (project, other) =
        (TestProject::with_files(&[]), TestProject::with_files(&[("a b.bf", "v\rQ\r@")]));
    std::fs::create_dir(other.0.path().join("below")).unwrap();
    let mut command = project.create_command("check --format sarif");
    let output = command.arg(other.0.path().join("below/../a b.bf")).output().unwrap();
    let run = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["runs"][0];
    let location = &run["results"][0]["locations"][0]["physicalLocation"];
    let uri = location["artifactLocation"]["uri"].as_str().unwrap();
    assert!(uri.starts_with("file:///") && uri.ends_with("/a%20b.bf") && !uri.contains(".."));
    assert_eq!(location["region"]["startLine"], 2);
    assert_eq!(run["newlineSequences"], json!(["\r\n", "\n", "\r"]));
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        // GitHub code scanning accepts at most 1024 characters.
        assert!(rule["fullDescription"]["text"].as_str().unwrap().len() <= 1024, "{rule}");
    }
}

#[test]
fn fix_preserves_comments_and_requires_flag_for_unsafe_fixes() {
    let pasted = "“ih”,,a,@ greets\n";
    let project = TestProject::with_files(&[("tab.bf", "1\t.@ one\r\n"), ("pasted.bf", pasted)]);
    assert_eq!(project.run("check --fix --hints").0, 1);
    assert_eq!([project.read("tab.bf"), project.read("pasted.bf")], ["1 .@ one\r\n", pasted]);
    assert_eq!(project.run("check --fix --unsafe-fixes --hints").0, 0);
    assert_eq!(project.read("pasted.bf"), "\"ih\",,a,@ greets\nfunge: dialect=98\n");
    assert_eq!(project.run("run pasted.bf").1, "hi\n");
}

#[test]
fn watch_rechecks_after_change() {
    let project = TestProject::with_files(&[("a.bf", "Q@")]);
    let mut command = project.create_command("check --watch --format concise");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let output = BufReader::new(child.stdout.take().unwrap());
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let read_line = || lines.recv_timeout(std::time::Duration::from_secs(60)).unwrap_or_default();
    let first = read_line();
    project.write("a.bf", "10/@");
    let second = read_line();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(first.contains("unknown-instruction") && second.contains("division-by-zero"));
}

#[test]
fn truncates_findings_at_limit_with_note() {
    let (pops, comments) = ("$".repeat(1500) + "@", "@\n".to_owned() + &"words\n".repeat(1500));
    let project = TestProject::with_files(&[("pops.b98", &pops), ("comments.b98", &comments)]);
    for (name, expected_note) in [
        ("pops.b98", "only 1000 of this rule's findings are listed"),
        ("comments.b98", "the same holds in 500 more locations"),
    ] {
        let findings = project.run_json(&format!("check --hints --format json {name}"));
        assert_eq!(findings.as_array().unwrap().len(), 1000);
        assert_eq!(
            [&findings[998]["notes"], &findings[999]["notes"]],
            [&json!([]), &json!([expected_note])]
        );
    }
    let rendered = project.run("check --hints pops.b98").1;
    assert_eq!(rendered.matches("hint[stack-underflow]").count(), 20);
    assert!(rendered.contains("pops.b98 has 980 more stack-underflow findings"), "{rendered}");
}

#[test]
fn explain_prints_page_list_or_suggestion() {
    let project = TestProject::with_files(&[]);
    assert!(project.run("explain value-truncated").1.contains("        \"d\":*01p01g.@\n"));
    assert!(project.run("explain portability").1.starts_with("cell-width "));
    let (status, _, stderr) = project.run("explain value-truncate");
    assert!(status == 2 && stderr.contains("`value-truncated`"), "{stderr}");
}

#[test]
fn add_allows_suppresses_existing_findings_without_editing_programs() {
    let files =
        [("a.bf", "10/Q.@"), ("sub/b.bf", "a.@"), ("own/c.bf", "Q@"), ("own/funge.toml", "# Mine")];
    let project = TestProject::with_files(&files);
    let (status, findings, summary) = project.run("check --add-allows");
    assert!(status == 0 && findings.is_empty(), "{findings}{summary}");
    assert!(summary.contains("added 1 suppression to own"), "{summary}");
    assert!(files[..3].iter().all(|(name, text)| project.read(name) == *text));
    let config = project.read("funge.toml");
    assert!(config.contains("[programs.\"a.bf\"]") && config.contains("\"2,0 division-by-zero\""));
    assert!(project.read("own/funge.toml").starts_with("# Mine\n"));
    assert_eq!((project.run("check --add-allows").0, project.read("funge.toml")), (0, config));

    project.write("a.bf", "10/Q.10/.@");
    assert_eq!(project.list_rules("."), ["division-by-zero"]);
    project.write("a.bf", "12/Q.@");
    assert_eq!(project.list_rules("--hints a.bf"), ["unused-allow"]);
}

#[test]
fn statistics_count_by_rule() {
    let project = TestProject::with_files(&[("a.bf", "Q@"), ("b.bf", "10/Q@")]);
    let table =
        "2  unknown-instruction  warning  in 2 files\n1  division-by-zero     warning  in 1 file\n";
    let (status, printed, _) = project.run("check --statistics");
    assert_eq!((status, &*printed), (1, table));
    let first =
        json!({ "rule": "unknown-instruction", "severity": "warning", "count": 2, "files": 2 });
    assert_eq!(project.run_json("check --statistics --format json")[0], first);
}

#[test]
fn discovery_reports_exclusions_and_unmatched_overrides() {
    let toml = "exclude = ['old']\n[[overrides]]\nfiles = ['typo/']";
    let files =
        [(".gitignore", "*.be"), ("new/a.be", "@"), ("old/b.bf", "@"), ("funge.toml", toml)];
    let project = TestProject::with_files(&files);
    let (status, _, stderr) = project.run("check new old");
    assert!(
        status == 0
            && stderr.contains(".gitignore or .ignore file excludes every program in `new`")
    );
    assert!(stderr.contains("`exclude` in funge.toml excludes every program in `old`"), "{stderr}");
    assert!(stderr.contains(r#"funge.toml: [[overrides]] with files = ["typo/"] matches no file"#));
}

#[test]
fn does_not_suggest_inapplicable_fix() {
    let files = [("a.bf", "a.&&xa,@\nfunge: dialect=93"), ("b.bf", "a.@ funge: dialect=98")];
    let project = TestProject::with_files(&files);
    for arguments in ["a.bf", "--dialect 93 b.bf"] {
        let (status, _, summary) = project.run(&format!("check --fix --unsafe-fixes {arguments}"));
        assert!(status == 1 && !summary.contains("--unsafe-fixes"), "{summary}");
    }
}

#[test]
fn writes_dialect_to_config_when_directive_is_unsafe() {
    let (vector_delta, plain) = ("a.&&xa,@", "a.a,@\n");
    let project = TestProject::with_files(&[
        ("a.bf", vector_delta),
        ("in/b [1].bf", vector_delta),
        ("c.bf", plain),
    ]);
    assert!(project.run("check").2.contains("`--fix --unsafe-fixes` may resolve 3"));
    let fix_arguments = "check --select wrong-dialect --fix --unsafe-fixes a.bf in c.bf";
    let (status, _, stderr) = project.run(fix_arguments);
    assert!(
        status == 0 && stderr.contains("added the dialect of 2 files to funge.toml"),
        "{stderr}"
    );
    assert_eq!(
        [project.read("a.bf"), project.read("c.bf")],
        [vector_delta, "a.a,@\nfunge: dialect=98\n"]
    );
    let toml = project.read("funge.toml");
    assert_eq!(toml.matches("dialect = \"98\"").count(), 1, "{toml}");
    assert_eq!(project.run(fix_arguments).0, 0);
    assert_eq!(project.read("funge.toml"), toml);
}

#[test]
fn summary_reports_unchecked_code() {
    let project = TestProject::with_files(&[("a.b98", "&&x\n\n     1+2*.@")]);
    let summary = project.run("check --fail-on never").2;
    assert!(summary.contains("In a.b98, ") && summary.contains("was not checked"), "{summary}");
    let annotation = project.run("check --format github").1;
    let expected = "::notice file=a.b98,line=1,col=3,endLine=1,endColumn=4,title=funge (unchecked code)::a.b98:1:3: 67%25 of the code";
    assert!(annotation.lines().any(|line| line.starts_with(expected)), "{annotation}");
}

#[test]
fn uses_tests_beside_program() {
    let files = [
        ("a.bf", "~.~.@"),
        ("a.in", "\r\n"),
        ("a.out", "10 -1 "),
        ("b.bf", "1.@"),
        ("b.x.out", "2 "),
    ];
    let (status, findings, _) = TestProject::with_files(&files).run("check --format concise");
    let expected = "b.bf:1:2: warning[failing-test]: the test prints \"1 \" instead of \"2 \"\n";
    assert_eq!((status, &*findings), (1, expected));
}

#[test]
fn watch_detects_removal_of_directory_with_dot_in_name() {
    let project = TestProject::with_files(&[("src/v1.2/a.bf", "@")]);
    let mut child =
        project.create_command("check --watch src").stderr(Stdio::piped()).spawn().unwrap();
    let (sender, lines) = std::sync::mpsc::channel();
    let output = BufReader::new(child.stderr.take().unwrap());
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let read_line = || lines.recv_timeout(std::time::Duration::from_secs(60)).unwrap_or_default();
    let first = [read_line(), read_line()];
    std::fs::rename(project.0.path().join("src/v1.2"), project.0.path().join("v1.2")).unwrap();
    let second = read_line();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(
        [&*first[0], &*second],
        ["Checked 1 file: no findings.", "Found no programs to check."]
    );
}
