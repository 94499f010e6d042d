//! Each format, read back by a parser of that format.

use pulldown_cmark::{Event, Options, Parser};

use super::*;

const MARKUP: &str = "<b>&amp;'\"|`*[x](y)\u{1b}[31m\u{9b}\n#";
const AS_TEXT: &str = "<b>&amp;'\"|`*[x](y)\\u{1b}[31m\\u{9b}\\n#";

/// The report on an APK in which a version and a library's name are full of markup.
fn rendered(format: &str) -> String {
    let sandbox = project();
    edit(&sandbox, "jnipack.toml", "\"1.0.0\"", &Value::from(MARKUP).to_string());
    sandbox.run("fetch").success();
    let library = format!("lib/arm64-v8a/{MARKUP}.so");
    apk(&sandbox, "app.apk", &[(&library, &noise(50_000))], &[]);
    sandbox.run(&format!("report --apk app.apk --format {format}")).success().stdout
}

/// The names of the elements, and the text, of well-formed XML.
fn xml(text: &str) -> (Vec<String>, String) {
    use quick_xml::events::Event;
    let mut reader = quick_xml::Reader::from_str(text);
    let mut elements = vec![];
    let mut words = vec![];
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().unwrap();
        let raw = &text[start..reader.buffer_position() as usize];
        match event {
            Event::Start(_) | Event::Empty(_) => {
                elements.push(raw[1..].split([' ', '>', '/']).next().unwrap().to_owned());
            }
            Event::Text(_) | Event::GeneralRef(_) => words.push(raw),
            Event::Eof => break,
            _ => {}
        }
    }
    (elements, quick_xml::escape::unescape(&words.concat()).unwrap().into_owned())
}

#[test]
fn the_table_has_binary_units_and_bars() {
    let sandbox = project();
    let text = sandbox.run("report").success().stdout;
    let row = text.lines().find(|line| line.starts_with("libtool.so")).unwrap();
    let cells: Vec<_> = row.split("  ").map(str::trim).filter(|it| !it.is_empty()).collect();
    assert_eq!(cells[..4], ["libtool.so", "1.0.0", "path:tool", "100.0 KiB"]);
    let share: f64 = cells[5].trim_end_matches('%').parse().unwrap();
    let report = sandbox.run("report --json").success().json();
    let mut files = report["files"].as_array().unwrap().iter();
    let tool = files.find(|file| file["name"] == "libtool.so").unwrap();
    assert!((share - 100.0 * tool["share"].as_f64().unwrap()).abs() < 0.1, "{row}");
    let whole_cells = (share * 12.0 / 100.0) as usize;
    assert!(cells[6].starts_with(&"█".repeat(whole_cells)), "{row}");
    assert!(whole_cells > 0 && cells[6].chars().count() <= whole_cells + 1, "{row}");
}

#[test]
fn names_stay_text_in_a_terminal() {
    assert_eq!(rendered("table").matches(AS_TEXT).count(), 2);
}

#[test]
fn names_stay_text_in_markdown() {
    let markdown = rendered("markdown");
    let mut text = String::new();
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Text(words) | Event::Code(words) => text += &words,
            Event::Html(_) | Event::InlineHtml(_) => panic!("markup in {markdown}"),
            _ => text += "\n",
        }
    }
    // The parser also curls the quotes.
    let text = text.replace(['‘', '’'], "'").replace(['“', '”'], "\"");
    assert_eq!(text.matches(AS_TEXT).count(), 2, "{text}");
}

#[test]
fn names_stay_text_in_the_chart() {
    let (mut elements, text) = xml(&rendered("svg"));
    elements.sort();
    elements.dedup();
    assert_eq!(elements, ["rect", "style", "svg", "text", "title"]);
    assert!(text.contains("<b>&amp;'\"|`*[x]") && text.contains("100.0 KiB"), "{text}");
}

#[test]
fn the_page_keeps_names_as_text_and_loads_nothing() {
    let page = rendered("html");
    let (elements, text) = xml(&page);
    for loader in ["script", "link", "img", "iframe", "a"] {
        assert!(!elements.iter().any(|it| it == loader), "{loader}");
    }
    assert!(!page.contains("://") && !page.contains("<b>&amp;"));
    assert!(text.contains(&format!("lib/arm64-v8a/{AS_TEXT}.so: 48.8 KiB")), "{text}");
}

#[test]
fn json_keeps_names_whole() {
    let report: Value = serde_json::from_str(&rendered("json")).unwrap();
    assert_eq!(tool_in(&report)["version"], MARKUP);
}
