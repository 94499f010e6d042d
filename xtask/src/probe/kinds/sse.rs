//! Server-sent events.

use std::io::{self, BufRead};

/// The data of the first event that has any. None if the stream ends before one does.
pub fn first_data(stream: impl BufRead) -> io::Result<Option<String>> {
    let mut data = Vec::new();
    for line in stream.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        match line.trim_start_matches('\u{feff}').trim_end_matches('\r') {
            "" if !data.is_empty() => return Ok(Some(data.join("\n"))),
            line => {
                let value = line.strip_prefix("data:");
                data.extend(value.map(|it| it.strip_prefix(' ').unwrap_or(it).to_owned()));
            }
        }
    }
    Ok(None)
}

#[test]
fn comments_and_other_fields_are_passed_over() {
    let first = |text: &str| first_data(text.as_bytes()).unwrap();
    let stream = ": hello\r\n\r\nevent: a\r\ndata:{\r\ndata:  1}\r\n\r\ndata: 2\n\n";
    assert_eq!(first(stream).as_deref(), Some("{\n 1}"));
    assert_eq!(first("data: unfinished\n"), None);
}
