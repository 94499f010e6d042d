//! Documents in, documents or errors out.

use super::*;

/// `[` and `]` stand for the table's markers, and `{` and `}` for a size's.
fn spelled(text: &str) -> String {
    text.replace('[', "<!-- jnipack:sizes -->")
        .replace(']', "<!-- /jnipack:sizes -->")
        .replace('{', "<!-- jnipack:size total -->")
        .replace('}', "<!-- /jnipack:size -->")
}

fn rewritten(bytes: &[u8]) -> Result<Vec<u8>> {
    rewrite("doc.md", bytes, |request| {
        Ok(if request.figure == Figure::Table { "A\nB" } else { "1 MiB" }.to_owned())
    })
}

#[test]
fn only_what_is_between_markers_changes() {
    for (before, after) in [
        ("a\n[\nold\n]\nz", "a\n[\n\nA\nB\n\n]\nz"),
        ("\u{feff}[]\r\n", "\u{feff}[\r\n\r\nA\r\nB\r\n\r\n]\r\n"),
        ("a\r[]", "a\r[\r\rA\rB\r\r]"),
        ("大小：{9 MB}，和 {}。\r\nx\n", "大小：{1 MiB}，和 {1 MiB}。\r\nx\n"),
        ("> [\n> ]\n", "> [\n>\n> A\n> B\n>\n> ]\n"),
        ("> [\n][]", "> [\n>\n> A\n> B\n>\n> ][\n>\n> A\n> B\n>\n> ]"),
        ("1. [\n   ]\n", "1. [\n\n   A\n   B\n\n   ]\n"),
        ("Sizes of it: []", "Sizes of it: [\n\nA\nB\n\n]"),
        ("It is {1\nMiB}.", "It is {1\nMiB}."),
        ("\u{feff}```\n[\n```\na {}", "\u{feff}```\n[\n```\na {1 MiB}"),
        ("~~~~\n~~~\n{x}\n~~~~\n\n    ]\n\n`{` {}", "~~~~\n~~~\n{x}\n~~~~\n\n    ]\n\n`{` {1 MiB}"),
        ("- a\n  ```\n  [\n  ```\n- b {}", "- a\n  ```\n  [\n  ```\n- b {1 MiB}"),
        ("a <!--JNIPACK:size\u{a0}total-->}", "a <!--JNIPACK:size\u{a0}total-->1 MiB}"),
    ] {
        let before = spelled(before);
        let after = spelled(after);
        for text in [&before, &after] {
            assert_eq!(String::from_utf8(rewritten(text.as_bytes()).unwrap()).unwrap(), after);
        }
    }
}

#[test]
fn other_encodings_keep_their_bytes() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
    };
    type Encoder<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let encoders: [Encoder; 4] = [
        &|text| utf16(text, u16::to_le_bytes),
        &|text| utf16(text, u16::to_be_bytes),
        &|text| encoding_rs::SHIFT_JIS.encode(text).0.into_owned(),
        &|text| encoding_rs::WINDOWS_1251.encode(text).0.into_owned(),
    ];
    for encode in encoders {
        let before = encode(&spelled("Размер 表 🦀 {}\r\n"));
        assert_eq!(rewritten(&before).unwrap(), encode(&spelled("Размер 表 🦀 {1 MiB}\r\n")));
    }
}

#[test]
fn broken_markers_name_their_line() {
    for (text, message) in [
        ("a\n[\n", "doc.md:2: `jnipack:sizes` is not closed"),
        ("a\r\n\r\n]\r\n", "doc.md:3: `/jnipack:sizes` closes nothing"),
        ("[\nprose\n[\n]", "doc.md:1: `jnipack:sizes` is not closed"),
        ("[\n```\n]\n```", "doc.md:1: `jnipack:sizes` is not closed"),
        ("a {]", "doc.md:1: `jnipack:size` is not closed"),
        ("a {\n\nprose }", "doc.md:1: `jnipack:size` is not closed"),
        ("\n<!-- jnipack:sizes\n]", "doc.md:2: this marker has no `-->`"),
        ("<!-- jnipack:sises -->]", "doc.md:1: `jnipack:sises` is not a marker"),
        ("<!-- jnipack:sizes runtme=a -->]", "doc.md:1: `jnipack:sizes runtme=a` is not a marker"),
        ("```\n[]\n```", "doc.md has no markers outside code"),
    ] {
        assert_eq!(rewritten(spelled(text).as_bytes()).unwrap_err().message, message);
    }
}

proptest::proptest! {
    #![proptest_config(crate::support::seeded())]
    #[test]
    fn any_bytes_around_a_pair_survive(
        before in proptest::collection::vec(0x80u8..0xfe, 0..20),
        after in proptest::collection::vec(proptest::num::u8::ANY, 0..60),
    ) {
        let around = |text| [b"a", &before[..], spelled(text).as_bytes(), &after].concat();
        assert_eq!(rewritten(&around("{old}")).unwrap(), around("{1 MiB}"));
    }

    #[test]
    fn a_real_table_is_never_stale_once_written(
        text in r"([a>`~| \t\r\n]|    |- |1\. |```|<div>|\|-\|\n|\[\]|\[\n\]|\[`\]|\{\}|\{`\}|\[|\]){0,16}",
    ) {
        let rewritten = |bytes: &[u8]| rewrite("doc.md", bytes, |request| {
            let table = "| File |\n|---|\n| `liba.so` |\n\nAs locked for `x86_64`.";
            Ok(if request.figure == Figure::Table { table } else { "1.0\\`" }.to_owned())
        });
        if let Ok(once) = rewritten(spelled(&text).as_bytes()) {
            assert_eq!(rewritten(&once), Ok(once));
        }
    }

    #[test]
    fn what_is_written_is_never_stale(text in r"([a>`~ \r\n]|- |```|\[\]|\[\n\]|\{\}|\[|\}){0,14}") {
        if let Ok(once) = rewritten(spelled(&text).as_bytes()) {
            assert_eq!(String::from_utf8(rewritten(&once).unwrap()), String::from_utf8(once));
        }
    }
}
