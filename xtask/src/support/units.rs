//! Sizes for people, in binary units.

/// `204_999_888` gives `195.5 MiB`.
pub fn human_size(bytes: u64) -> String {
    if bytes < 1024 {
        return format!("{bytes} B");
    }
    let mut value = bytes as f64 / 1024.0;
    for unit in ["KiB", "MiB"] {
        // Below this, one decimal does not round up to 1024.0.
        if value < 1023.95 {
            return format!("{value:.1} {unit}");
        }
        value /= 1024.0;
    }
    format!("{value:.1} GiB")
}

/// `1` and `file` give `1 file`, `2` gives `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[test]
fn sizes_are_binary() {
    for (bytes, text) in [
        (0, "0 B"),
        (1024, "1.0 KiB"),
        (1_048_575, "1.0 MiB"),
        (204_999_888, "195.5 MiB"),
        (5 << 30, "5.0 GiB"),
    ] {
        assert_eq!(human_size(bytes), text);
    }
}
