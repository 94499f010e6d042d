//! The app's icon: the user's picture or a default, as an adaptive icon that any launcher can shape.

use std::{
    io::{Cursor, Read},
    path::Path,
};

use png::{ColorType, Decoder, Transformations};

use super::OwnFile;
use crate::{
    android::{
        compiled::{
            ResourceId, table,
            xml::{
                Element,
                Value::{Colour, Float, Fraction, Length, Reference, Text},
            },
        },
        container::RESOURCES_ENTRY,
        manifest::PackageName,
    },
    project::{Project, app::App},
    support::{
        error::{Error, Result},
        files,
        units::human_size,
    },
};

pub const ID: ResourceId = table::drawable(0);
const PICTURE_ID: ResourceId = table::drawable(1);
const PATHS: [&str; 2] = ["res/drawable-nodpi/icon.xml", "res/drawable-nodpi/picture.png"];

const SIDES: std::ops::RangeInclusive<u32> = 48..=2048;
const MAX_FILE: u64 = 16 << 20;
/// An adaptive icon's side, of which a launcher shows the middle 72.
const CANVAS: u16 = 108;
const SHOWN: f32 = 72.0;
/// The side of a square that a round mask hardly cuts.
const UNCUT: f32 = 52.0;
const WHITE: u32 = 0xffff_ffff;
const SLATE: u32 = 0xff26_3238;
/// A shell's prompt, `>_`.
const PROMPT: &str = "M35,44l4,-4l14,14l-14,14l-4,-4l10,-10zM56,63h18v5h-18z";

pub enum Icon {
    Default,
    Picture(Picture),
}

pub struct Picture {
    png: Vec<u8>,
    width: u32,
    height: u32,
    is_opaque: bool,
}

fn unfit(why: impl std::fmt::Display) -> Error {
    let (least, most) = (SIDES.start(), SIDES.end());
    Error::usage(why.to_string()).hint(format!(
        "give a PNG file of {least} to {most} pixels a side; 512 by 512 suits every phone"
    ))
}

impl Picture {
    fn read(path: &Path) -> Result<Picture> {
        let file = files::open(path)?.ok_or_else(|| {
            Error::usage("it does not exist").hint("give a path from the manifest's folder")
        })?;
        let mut png = Vec::new();
        if file.take(MAX_FILE + 1).read_to_end(&mut png)? as u64 > MAX_FILE {
            return Err(unfit(format!("it is over {}", human_size(MAX_FILE))));
        }
        Picture::decode(png)
    }

    /// Decodes all of it, since Android shows a damaged icon as a blank one without a word.
    fn decode(png: Vec<u8>) -> Result<Picture> {
        if !png.starts_with(b"\x89PNG") {
            return Err(unfit("it is not a PNG file"));
        }
        let damaged = |cause| unfit(format!("it is damaged: {cause}"));
        let mut decoder = Decoder::new(Cursor::new(&png));
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(damaged)?;
        let (width, height) = reader.info().size();
        if !SIDES.contains(&width) || !SIDES.contains(&height) {
            return Err(unfit(format!("it is {width} by {height} pixels")));
        }
        let mut pixels = vec![0; reader.output_buffer_size().expect("the sides are limited")];
        let colours = reader.next_frame(&mut pixels).map_err(damaged)?.color_type;
        let is_opaque = !matches!(colours, ColorType::Rgba | ColorType::GrayscaleAlpha)
            || pixels.chunks(colours.samples()).all(|pixel| pixel.last() == Some(&u8::MAX));
        drop(reader);
        Ok(Picture { png, width, height, is_opaque })
    }

    /// An opaque square fills the launcher's shape. Any other picture lies whole inside it.
    fn foreground(&self) -> Element<'static> {
        let longer = if self.is_opaque && self.width == self.height { SHOWN } else { UNCUT };
        let scale = longer / f32::from(CANVAS) / self.width.max(self.height) as f32;
        let margin = |side: u32| Fraction((1.0 - side as f32 * scale) / 2.0);
        Element::new("inset")
            .with("drawable", Reference(PICTURE_ID))
            .with("insetLeft", margin(self.width))
            .with("insetRight", margin(self.width))
            .with("insetTop", margin(self.height))
            .with("insetBottom", margin(self.height))
    }
}

fn prompt() -> Element<'static> {
    let path = Element::new("path").with("fillColor", Colour(WHITE)).with("pathData", Text(PROMPT));
    Element::new("vector")
        .with("width", Length(CANVAS))
        .with("height", Length(CANVAS))
        .with("viewportWidth", Float(CANVAS.into()))
        .with("viewportHeight", Float(CANVAS.into()))
        .holding([path])
}

impl Icon {
    pub fn of(project: &Project, app: &App) -> Result<Icon> {
        let Some(path) = app.icon.as_deref().map(|path| project.resolve(path)) else {
            return Ok(Icon::Default);
        };
        let about = |error: Error| error.about(format!("the icon {}", path.display()));
        Picture::read(&path).map(Icon::Picture).map_err(about)
    }

    /// The pictures, and the table that lists them.
    pub fn into_files(self, id: &PackageName) -> Vec<OwnFile> {
        let (background, foreground, png) = match self {
            Icon::Default => (SLATE, prompt(), None),
            Icon::Picture(picture) => (WHITE, picture.foreground(), Some(picture.png)),
        };
        let background = Element::new("color").with("color", Colour(background));
        let icon = Element::new("adaptive-icon").holding([
            Element::new("background").holding([background]),
            Element::new("foreground").holding([foreground]),
        ]);
        let pictures = PATHS.into_iter().zip([icon.compile()].into_iter().chain(png));
        let mut files: Vec<_> = pictures.map(|(path, bytes)| OwnFile::new(path, bytes)).collect();
        files.push(OwnFile::new(RESOURCES_ENTRY, table::drawables(id, &PATHS[..files.len()])));
        files
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn png(side: u32, alpha: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, side, side);
        encoder.set_color(ColorType::Rgba);
        let pixels = [9, 8, 7, alpha].repeat((side * side) as usize);
        encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        bytes
    }

    #[test]
    fn an_alpha_channel_that_hides_nothing_is_opaque() {
        let is_opaque = |alpha| Picture::decode(png(48, alpha)).unwrap().is_opaque;
        assert_eq!([255, 254].map(is_opaque), [true, false]);
    }

    proptest! {
        #![proptest_config(crate::support::seeded())]

        #[test]
        fn a_damaged_picture_never_panics_and_a_refusal_has_a_hint(
            damage: [(prop::sample::Index, u8); 2],
            end: prop::sample::Index,
        ) {
            let mut bytes = png(48, 255);
            for (at, byte) in damage {
                *at.get_mut(&mut bytes) = byte;
            }
            for bytes in [bytes[..end.index(bytes.len())].to_vec(), bytes] {
                if let Err(error) = Picture::decode(bytes) {
                    assert!(error.hint.is_some());
                }
            }
        }
    }
}
