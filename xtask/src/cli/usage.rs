//! Prints clap's help and errors, without the secrets that an argument may hold.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::error::ContextValue;

use super::output::{Output, write_failure};
use crate::{error::Kind, formats::text::printable};

pub fn print(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        let printed = error.print().and_then(|()| io::stdout().flush());
        return Output::new("", false).finish(write_failure(printed).map_or(Ok(()), Err));
    }
    let message = error.to_string();
    let mut redacted = message.clone();
    for (_, value) in error.context() {
        if let ContextValue::String(argument) = value
            && let Some(shown) = without_secret(argument)
        {
            redacted = redacted.replace(argument, &shown);
        }
    }
    if redacted == message {
        error.print().ok();
    } else {
        write!(io::stderr(), "{}", printable(&redacted)).ok();
    }
    ExitCode::from(Kind::Usage.exit_code())
}

/// A password or an address is cut at its first colon. It is not parsed, since a misplaced argument
/// may be malformed too, and a token can stand anywhere in an address.
fn without_secret(argument: &str) -> Option<String> {
    let (start, rest) = argument.split_once(':')?;
    let may_be_secret =
        start.to_lowercase().ends_with("pass") || argument.contains("://") || rest.contains('@');
    may_be_secret.then(|| format!("{start}:***"))
}
