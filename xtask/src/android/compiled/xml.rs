//! Binary XML, for manifests and drawables.

use std::collections::BTreeMap;

use super::{Chunk, ResourceId, ValueType, chunk, string_pool, words};

const ANDROID_NAMESPACE: &str = "http://schemas.android.com/apk/res/android";
const NO_STRING: u32 = u32::MAX;

/// Android finds its attributes by these ids, and not by their names.
const ANDROID_ATTRIBUTES: [(&str, u32); 35] = [
    ("theme", 0x0101_0000),
    ("label", 0x0101_0001),
    ("icon", 0x0101_0002),
    ("name", 0x0101_0003),
    ("hasCode", 0x0101_000c),
    ("debuggable", 0x0101_000f),
    ("exported", 0x0101_0010),
    ("launchMode", 0x0101_001d),
    ("configChanges", 0x0101_001f),
    ("targetPackage", 0x0101_0021),
    ("value", 0x0101_0024),
    ("height", 0x0101_0155),
    ("width", 0x0101_0159),
    ("drawable", 0x0101_0199),
    ("color", 0x0101_01a5),
    ("insetLeft", 0x0101_01b7),
    ("insetRight", 0x0101_01b8),
    ("insetTop", 0x0101_01b9),
    ("insetBottom", 0x0101_01ba),
    ("minSdkVersion", 0x0101_020c),
    ("versionCode", 0x0101_021b),
    ("versionName", 0x0101_021c),
    ("windowSoftInputMode", 0x0101_022b),
    ("targetSdkVersion", 0x0101_0270),
    ("maxSdkVersion", 0x0101_0271),
    ("allowBackup", 0x0101_0280),
    ("viewportWidth", 0x0101_0402),
    ("viewportHeight", 0x0101_0403),
    ("fillColor", 0x0101_0404),
    ("pathData", 0x0101_0405),
    ("extractNativeLibs", 0x0101_04ea),
    ("usesCleartextTraffic", 0x0101_04ec),
    ("foregroundServiceType", 0x0101_0599),
    ("requestLegacyExternalStorage", 0x0101_0603),
    ("enableOnBackInvokedCallback", 0x0101_066c),
];

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Text(&'a str),
    Number(u32),
    Bits(u32),
    Flag(bool),
    Reference(ResourceId),
    /// Alpha, red, green and blue.
    Colour(u32),
    Float(f32),
    /// In density-independent pixels.
    Length(u16),
    /// From 0 up to, but not including, 1.
    Fraction(f32),
}

pub struct Element<'a> {
    name: &'static str,
    attributes: Vec<(&'static str, Value<'a>)>,
    children: Vec<Element<'a>>,
}

/// None for `package`, the one attribute that is not in Android's namespace.
fn id_of(attribute: &str) -> Option<u32> {
    let found = ANDROID_ATTRIBUTES.iter().find(|(name, _)| *name == attribute);
    assert!(found.is_some() || attribute == "package", "{attribute} is not in the table");
    found.map(|(_, id)| *id)
}

impl<'a> Element<'a> {
    pub fn new(name: &'static str) -> Self {
        Element { name, attributes: Vec::new(), children: Vec::new() }
    }

    /// An element with an `android:name`.
    pub fn named(tag: &'static str, name: &'a str) -> Self {
        Element::new(tag).with("name", Value::Text(name))
    }

    pub fn with(mut self, attribute: &'static str, value: Value<'a>) -> Self {
        self.attributes.push((attribute, value));
        // Android walks an element's attributes once, in the order of their ids.
        self.attributes.sort_by_key(|(name, _)| id_of(name).unwrap_or(u32::MAX));
        self
    }

    pub fn with_if_some(self, attribute: &'static str, value: Option<Value<'a>>) -> Self {
        value.into_iter().fold(self, |element, value| element.with(attribute, value))
    }

    pub fn holding(mut self, children: impl IntoIterator<Item = Element<'a>>) -> Self {
        self.children.extend(children);
        self
    }

    fn collect_ids(&self, ids: &mut BTreeMap<u32, &'static str>) {
        ids.extend(self.attributes.iter().filter_map(|(name, _)| Some((id_of(name)?, *name))));
        self.children.iter().for_each(|child| child.collect_ids(ids));
    }

    /// The document that has this element as its root.
    pub fn compile(&self) -> Vec<u8> {
        let mut ids = BTreeMap::new();
        self.collect_ids(&mut ids);
        // The first strings are the attributes' names, in the order of the map of ids.
        let mut xml = Writer { strings: ids.values().copied().collect(), nodes: Vec::new() };
        let namespace = [xml.string("android"), xml.string(ANDROID_NAMESPACE)];
        xml.node(Chunk::StartNamespace, &namespace);
        xml.element(self);
        xml.node(Chunk::EndNamespace, &namespace);
        let ids = chunk(Chunk::ResourceMap, &[], &words(&Vec::from_iter(ids.into_keys())));
        chunk(Chunk::Document, &[], &[string_pool(&xml.strings), ids, xml.nodes].concat())
    }
}

struct Writer<'a> {
    strings: Vec<&'a str>,
    nodes: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn string(&mut self, text: &'a str) -> u32 {
        let known = self.strings.iter().position(|known| *known == text);
        known.unwrap_or_else(|| {
            self.strings.push(text);
            self.strings.len() - 1
        }) as u32
    }

    fn node(&mut self, kind: Chunk, body: &[u32]) {
        let line = 1;
        let comment = NO_STRING;
        self.nodes.extend(chunk(kind, &[line, comment], &words(body)));
    }

    fn value(&mut self, value: Value<'a>) -> (ValueType, u32) {
        // A length or a fraction is 24 bits, then where its binary point is, then its unit.
        const IN_DP: u32 = 0x01;
        const POINT_FIRST: u32 = 0x30;
        match value {
            Value::Text(text) => (ValueType::Text, self.string(text)),
            Value::Number(number) => (ValueType::Number, number),
            Value::Bits(bits) => (ValueType::Bits, bits),
            Value::Flag(flag) => (ValueType::Flag, if flag { u32::MAX } else { 0 }),
            Value::Reference(ResourceId(id)) => (ValueType::Reference, id),
            Value::Colour(colour) => (ValueType::Colour, colour),
            Value::Float(number) => (ValueType::Float, number.to_bits()),
            Value::Length(length) => (ValueType::Dimension, u32::from(length) << 8 | IN_DP),
            Value::Fraction(part) => {
                (ValueType::Fraction, ((part * (1 << 23) as f32) as u32) << 8 | POINT_FIRST)
            }
        }
    }

    fn element(&mut self, Element { name, attributes, children }: &Element<'a>) {
        let tag = self.string(name);
        // The attributes start 20 bytes in and take 20 bytes each.
        let mut body = vec![NO_STRING, tag, 20 << 16 | 20, attributes.len() as u32, 0];
        for (name, value) in attributes {
            let namespace = id_of(name).map_or(NO_STRING, |_| self.string(ANDROID_NAMESPACE));
            let name = self.string(name);
            let (kind, data) = self.value(*value);
            let raw = if matches!(kind, ValueType::Text) { data } else { NO_STRING };
            body.extend([namespace, name, raw, kind.word(), data]);
        }
        self.node(Chunk::StartElement, &body);
        children.iter().for_each(|child| self.element(child));
        self.node(Chunk::EndElement, &[NO_STRING, tag]);
    }
}
