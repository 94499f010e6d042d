//! What a report says of a big program's parts.

use super::model::{Embedded, Inside};
use crate::checks::{self, Composition};

/// Below this, a file's parts would crowd the report and explain little of its total.
const BIG: usize = 8 << 20;

pub fn inside(bytes: &[u8]) -> Option<Inside> {
    let Composition { code, data, bun_payload, other, embedded } = checks::composition(bytes)?;
    let embedded = embedded.into_iter().map(|file| Embedded {
        name: file.name,
        size: file.size,
        dead_weight: file.dead_weight.map(|why| why.to_string()),
    });
    let embedded = Embedded::notable(embedded.collect());
    (bytes.len() >= BIG || bun_payload > 0).then_some(Inside {
        code,
        data,
        bun_payload,
        other,
        embedded,
    })
}
