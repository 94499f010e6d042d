//! Android compiles Java's regular expressions with ICU, which refuses some that a JVM takes. In a
//! constant, one such would end the app at its start.

use std::fs;

use regex::Regex;

use crate::support::{Sandbox, files_below, repository, run};

const LITERAL: &str = r#""(?:[^"\\]|\\.)*""#;

/// The first argument of each call that takes a pattern. An `x` stands for what only a run knows.
fn patterns(source: &str) -> Vec<String> {
    let term = format!(r"{LITERAL}|[\w.]*\([^()]*\)|\w+");
    let methods = r"Pattern\.compile|\.(?:matches|replaceAll|replaceFirst|split)";
    let call = format!(r"(?:{methods})\(\s*((?:{term})(?:\s*\+\s*(?:{term}))*)");
    let constant = |name: &str| {
        let definition = format!(r"String {} = ({LITERAL});", regex::escape(name));
        Some(Regex::new(&definition).unwrap().captures(source)?.get(1)?.as_str())
    };
    let value = |term: &str| {
        let literal = if term.starts_with('"') { Some(term) } else { constant(term) };
        literal.map_or("x".to_owned(), |literal| serde_json::from_str(literal).unwrap())
    };
    let [call, term] = [call, term].map(|text| Regex::new(&text).unwrap());
    let joined = |sum: &str| term.find_iter(sum).map(|it| value(it.as_str())).collect::<String>();
    let found = call.captures_iter(source).map(|found| joined(&found[1]));
    found.filter(|pattern| !pattern.is_empty()).collect()
}

#[test]
fn icu_takes_every_regular_expression_of_the_launcher_and_the_app() {
    let sandbox = Sandbox::new();
    let source = repository().join("tests/fixtures/judges/icu_patterns.c");
    let mut gcc = sandbox.program("gcc");
    run(gcc.args(["-Wall", "-Werror", "-o", "icu"]).arg(source).args(["-licui18n", "-licuuc"]))
        .success();
    let refused = |patterns: &[String]| {
        run(sandbox.program(sandbox.path("icu")).args(patterns)).success().stdout
    };
    let only_for_a_jvm = r#"String END = "}"; Pattern.compile("\\{" + quote(name) + END, 0);"#;
    assert_eq!(refused(&patterns(only_for_a_jvm)), "\\{x}: U_REGEX_RULE_SYNTAX\n");

    let shim = repository().join("gradle-shim");
    let sources = files_below(&shim).into_iter().filter(|name| name.ends_with(".java"));
    let all: Vec<_> =
        sources.flat_map(|name| patterns(&fs::read_to_string(shim.join(name)).unwrap())).collect();
    assert!(all.len() > 40, "{all:?}");
    assert_eq!(refused(&all), "");
}
