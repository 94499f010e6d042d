//! The digests that registries publish.

use std::io;

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest;

use crate::support::error::{Error, Result};

/// A digest that a registry publishes for a download.
#[derive(Debug, Clone)]
pub struct Integrity {
    pub(super) name: &'static str,
    pub(super) algorithm: &'static digest::Algorithm,
    pub(super) value: Vec<u8>,
}

impl Integrity {
    fn text(&self, value: &[u8]) -> String {
        format!("{}-{}", self.name, BASE64_STANDARD.encode(value))
    }

    pub fn expected(&self) -> String {
        self.text(&self.value)
    }

    pub fn check(&self, mut bytes: impl io::BufRead) -> Result<()> {
        let mut state = digest::Context::new(self.algorithm);
        while let chunk @ [_, ..] = bytes.fill_buf()? {
            state.update(chunk);
            let length = chunk.len();
            bytes.consume(length);
        }
        let found = self.text(state.finish().as_ref());
        let expected = self.expected();
        if found == expected {
            return Ok(());
        }
        let message = format!("its integrity is {found}, but the registry publishes {expected}");
        Err(Error::check(message).hint("the download is damaged or altered: try another mirror"))
    }
}
