//! Results on stdout, as text or as one JSON document; errors on stderr.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io::{self, Write},
    process::ExitCode,
};

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::support::{
    error::{Error, Result},
    finding::{Finding, Severity},
    text::printable,
};

const JSON_FORMAT: u32 = 1;

pub struct Output {
    command: String,
    /// The result's fields, kept until it is known whether the command succeeded.
    json: Option<RefCell<Map<String, Value>>>,
    /// The error from writing a result. The command carries on, and fails at its end.
    failure: RefCell<Option<Error>>,
    /// The exit code if nothing fails.
    status: Cell<u8>,
}

impl Output {
    pub fn new(command: &str, json: bool) -> Self {
        Output {
            command: command.to_owned(),
            json: json.then(RefCell::default),
            failure: RefCell::default(),
            status: Cell::default(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.json.is_some()
    }

    /// Passes on another program's status.
    pub fn exit_with(&self, status: u8) {
        self.status.set(status);
    }

    /// Prints `text`, or with `--json` adds the fields of `result` to the document.
    pub fn result(&self, result: &impl Serialize, text: impl FnOnce() -> String) {
        match &self.json {
            Some(fields) => match serde_json::to_value(result) {
                Ok(Value::Object(new)) => fields.borrow_mut().extend(new),
                Ok(other) => drop(fields.borrow_mut().insert("result".into(), other)),
                Err(cause) => self.fail(
                    Error::environment(format!("the result cannot be written as JSON: {cause}"))
                        .hint("run the command without --json"),
                ),
            },
            None => self.print(&printable(text().trim_end())),
        }
    }

    /// Prints one line of a stream. False once nothing reads it.
    pub fn line(&self, text: &str) -> bool {
        let written = writeln!(io::stdout(), "{}", printable(text));
        let is_read = written.is_ok();
        write_failure(written).into_iter().for_each(|error| self.fail(error));
        is_read
    }

    fn print(&self, text: &str) {
        let mut stdout = io::stdout();
        if let Some(error) = write_failure(writeln!(stdout, "{text}").and_then(|()| stdout.flush()))
        {
            self.fail(error);
        }
    }

    fn fail(&self, error: Error) {
        self.failure.borrow_mut().get_or_insert(error);
    }

    pub fn finish(&self, outcome: Result<()>) -> ExitCode {
        let mut errors = Vec::from_iter(outcome.err());
        errors.extend(self.failure.take());
        let error = errors.last();
        if let Some(fields) = &self.json {
            let mut document = fields.take();
            document.insert("format".into(), json!(JSON_FORMAT));
            document.insert("command".into(), json!(self.command));
            document.insert("ok".into(), json!(error.is_none()));
            if let Some(error) = &error {
                let Error { message, hint, .. } = error;
                let code = error.kind.exit_code();
                let error = json!({ "message": message, "hint": hint, "exit_code": code });
                document.insert("error".into(), error);
            }
            self.print(&format!("{:#}", Value::Object(document)));
        }
        errors.extend(self.failure.take());
        for error in &errors {
            let hint =
                error.hint.as_ref().map(|hint| format!("\n  fix: {hint}")).unwrap_or_default();
            writeln!(io::stderr(), "{}", printable(&format!("error: {error}{hint}"))).ok();
        }
        ExitCode::from(errors.last().map_or(self.status.get(), |error| error.kind.exit_code()))
    }
}

/// The error for a failed write to stdout. A closed pipe is ignored: the reader chose to stop.
pub fn write_failure(written: io::Result<()>) -> Option<Error> {
    let cause = written.err().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe)?;
    Some(
        Error::environment(format!("cannot write to standard output: {cause}"))
            .hint("check where the output goes and that there is room, then run the command again"),
    )
}

/// Joins many findings that fail nothing and differ only in their file, so that they hide no error.
fn joined(findings: &[Finding]) -> Vec<Finding> {
    let kind = |it: &Finding| Finding { file: String::new(), ..it.clone() };
    let mut files = HashMap::<_, Vec<_>>::new();
    for finding in findings.iter().filter(|it| !it.fails() && !it.allowed) {
        files.entry(kind(finding)).or_default().push(&finding.file);
    }
    files.retain(|_, all| all.len() > Finding::MOST_APART);
    let join = |finding: &Finding| match files.get_mut(&kind(finding)) {
        Some(all) => Some(finding.clone().likewise(std::mem::take(all).get(1..)?)),
        None => Some(finding.clone()),
    };
    findings.iter().filter_map(join).collect()
}

/// Each finding with its fix, a line feed after each.
pub fn findings_text(findings: &[Finding]) -> String {
    let one = |finding: &Finding| {
        let Finding { code, file, cause, fix, .. } = finding;
        let label = match finding.severity {
            _ if finding.allowed => return format!("allowed[{code}] {file}: {cause}\n"),
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        };
        format!("{label}[{code}] {file}: {cause}\n  fix: {fix}\n")
    };
    joined(findings).iter().map(one).collect()
}

/// Rows as aligned columns, a line feed after each. Columns listed in `right` align right.
pub fn table<Row: AsRef<[String]>>(rows: &[Row], right: &[usize]) -> String {
    let cells = |column: usize| rows.iter().filter_map(move |row| row.as_ref().get(column));
    let widest = |column| cells(column).map(|cell| cell.chars().count()).max();
    let widths: Vec<_> = (0..).map_while(widest).collect();
    let cell = |(column, cell): (usize, &String)| match widths[column] {
        width if right.contains(&column) => format!("{cell:>width$}  "),
        width => format!("{cell:width$}  "),
    };
    let line = |row: &Row| row.as_ref().iter().enumerate().map(cell).collect::<String>();
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}
