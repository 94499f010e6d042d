//! The parts of an `[app]` that several tests use.

/// More keys may follow it.
pub const NOTES: &str = r#"
[app]
id = "com.example.app"
name = "Notes"
view = "web"
run = ["libtool.so", "serve", "{{port}}"]
"#;

/// A PNG file that is red all over.
pub fn picture(width: u32, height: u32, alpha: u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let pixels = [255, 0, 0, alpha].repeat((width * height) as usize);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    bytes
}
