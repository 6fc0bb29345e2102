use funge_core::Vector;
use funge_core::syntax::directives::{self, Annotation, CellNames, SettingKind};

#[test]
fn directives_record_their_spans() {
    let text = "Befunge: dialect=93\nfunge: a toolchain\n;funge: cell=u8 allow(no-exit, nil) etc;";
    let [directive] = &directives::parse_all(text.as_bytes())[..] else { panic!() };
    assert_eq!(&text[directive.range.clone()], "funge: cell=u8 allow(no-exit, nil)");
    let values: Vec<_> = directive.settings.iter().map(|it| &text[it.range.clone()]).collect();
    assert_eq!(values, ["u8", "no-exit", "nil"]);
    assert_eq!(directive.settings[2].kind, SettingKind::Suppression("nil".to_owned()));
}

#[test]
fn settings_over_limit_become_one_invalid_setting() {
    let max_count = directives::MAX_SETTINGS;
    for (start, setting, end) in [("funge: allow(", "all,", ")"), ("", "funge: cell=u8\n", "")] {
        let get_validity = |count| -> Vec<bool> {
            let directives =
                directives::parse_all(format!("{start}{}{end}", setting.repeat(count)).as_bytes());
            let settings = directives.into_iter().flat_map(|directive| directive.settings);
            settings.map(|it| !matches!(it.kind, SettingKind::Invalid(_))).collect()
        };
        assert_eq!(get_validity(max_count), vec![true; max_count]);
        assert_eq!(get_validity(3 * max_count), [vec![true; max_count], vec![false]].concat());
    }
}

#[test]
fn annotations_round_trip() {
    for text in
        ["name(-2,0 a_1)", "name(1,2,3 a)", "allow-at(3,4,10,2 all)", "allow-at(0,0,0,1,1,2 all)"]
    {
        let parsed = directives::parse_annotations(format!("1.@ funge: {text} prose").as_bytes());
        assert_eq!(parsed.iter().map(Annotation::to_string).collect::<Vec<_>>(), [text]);
    }
}

#[test]
fn malformed_annotation_is_invalid_and_prose_is_ignored() {
    let overflowing = format!("allow-at({},0,2,2 all)", i64::MAX);
    for text in [
        "name(1,2 a-b)",
        "name(1,2,0,4 a)",
        "name(1,2 a",
        "allow-at(1,2,0,0 all)",
        "allow-at(1)",
        &overflowing,
    ] {
        let parsed = directives::parse_all(format!("funge: {text}").as_bytes());
        assert!(matches!(parsed[0].settings[0].kind, SettingKind::Invalid(_)), "{text}");
    }
    assert_eq!(directives::parse_all(b"funge: name(of the game) allow(all)"), []);
}

#[test]
fn directive_name_overrides_configured_name() {
    let configured = ["1,0 old", "2,0 other"].map(|text| Annotation::parse_name(text).unwrap());
    let names = CellNames::new(b"funge: name(1, 0 new)", &configured);
    assert_eq!(names.get(Vector::xy(1, 0)), Some("new"));
    assert_eq!(
        [names.find_position("other"), names.find_position("old")],
        [Some(Vector::xy(2, 0)), None]
    );
}

#[test]
fn rewrite_updates_annotations_without_moving_other_text() {
    // Column 0 is deleted, and a column is inserted before column 9.
    let map_position =
        |cell: Vector| (cell.x != 0).then(|| cell + Vector::EAST * i64::from(cell.x >= 9));
    for (before, after, displaced_count) in [
        ("funge: allow-at(7,0,3,1 all)\n", "funge: allow-at(7,0,4,1 all)\n", 0),
        ("@  funge: name(0,0 a)\n", "@\n", 0),
        (";funge: name(0,0 a), cell=u8;@", ";funge: cell=u8             ;@", 0),
        (";funge: name(9,0 a)  ;@", ";funge: name(10,0 a) ;@", 0),
        (";funge: name(9,0 a);@", ";                  ;@", 1),
    ] {
        let rewritten = directives::rewrite(before.as_bytes(), |it| it.relocate(map_position));
        let mut text = before.to_owned();
        rewritten
            .edits
            .into_iter()
            .rev()
            .for_each(|(range, replacement)| text.replace_range(range, &replacement));
        assert_eq!((&*text, rewritten.overflowed.len()), (after, displaced_count));
    }
}
