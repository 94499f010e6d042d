//! The one setting of an AAB's BundleConfig.pb that decides whether programs can start.

use crate::support::cursor::Cursor;

pub const ENTRY: &str = "BundleConfig.pb";
/// The field numbers of `optimizations.uncompress_native_libraries` in bundletool's config.proto.
const UNCOMPRESS_NATIVE_LIBRARIES: [u64; 2] = [2, 2];
const ENABLED: u64 = 1;

/// Whether the APKs made from the bundle extract their libraries; None if `config` is damaged.
pub fn extracts_libraries(config: &[u8]) -> Option<bool> {
    let mut message = config;
    for number in UNCOMPRESS_NATIVE_LIBRARIES {
        match field(message, number)? {
            Some(inner) => message = inner,
            // bundletool then leaves the libraries inside the APK.
            None => return Some(false),
        }
    }
    Some(field(message, ENABLED)?.is_none_or(|enabled| enabled == [0]))
}

/// The bytes of the last field with this number.
fn field(message: &[u8], number: u64) -> Option<Option<&[u8]>> {
    let mut message = Cursor(message);
    let mut found = None;
    while !message.0.is_empty() {
        let key = varint(&mut message)?;
        let length = match key & 7 {
            0 => 1 + message.0.iter().position(|byte| byte & 0x80 == 0)?,
            1 => 8,
            2 => varint(&mut message)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        let value = message.take(length)?;
        if key >> 3 == number {
            found = Some(value);
        }
    }
    Some(found)
}

fn varint(message: &mut Cursor) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let [byte] = message.array()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}

#[test]
fn only_a_disabled_optimisation_extracts() {
    for (config, extracts) in [
        ("0a081206312e31382e31120a0a001202080132020801", Some(false)),
        ("0a081206312e31382e3112080a00120032020801", Some(true)),
        ("120412021002", Some(true)),
        ("12020a00", Some(false)),
        ("", Some(false)),
        ("120a0a00", None),
        ("12ffffffffffffffffffff01", None),
    ] {
        assert_eq!(extracts_libraries(&hex::decode(config).unwrap()), extracts, "{config}");
    }
}
