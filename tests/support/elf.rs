//! Builds small ELF files, so that the first suite needs no compiler.

pub const AARCH64: u16 = 183;
pub const X86_64: u16 = 62;

#[derive(Clone, Default)]
pub struct Elf {
    pub machine: u16,
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub defines: Vec<String>,
    pub payload: Vec<u8>,
}

impl Elf {
    /// A musl program.
    pub fn program() -> Self {
        let interpreter = Some("/lib/ld-musl-aarch64.so.1".into());
        Elf { machine: AARCH64, interpreter, ..Elf::default() }.needs("libc.musl-aarch64.so.1")
    }

    /// A musl library.
    pub fn library(soname: &str) -> Self {
        Elf { interpreter: None, soname: Some(soname.into()), ..Elf::program() }
    }

    /// What passes for the musl loader.
    pub fn loader() -> Self {
        let defines = ["_dlstart", "__dls2b", "__dls3", "__libc_start_main", "stdin"];
        Elf { machine: AARCH64, defines: defines.map(Into::into).into(), ..Elf::default() }
    }

    pub fn needs(mut self, name: &str) -> Self {
        self.needed.push(name.into());
        self
    }

    pub fn machine(self, machine: u16) -> Self {
        Elf { machine, ..self }
    }

    /// Bytes at the end of the file, to make it large or unlike another.
    pub fn payload(self, payload: impl Into<Vec<u8>>) -> Self {
        Elf { payload: payload.into(), ..self }
    }

    pub fn build(&self) -> Vec<u8> {
        let mut strings = vec![0];
        let mut string = |text: &str| {
            let at = strings.len() as u64;
            strings.extend(text.bytes().chain([0]));
            at
        };
        let mut dynamic: Vec<_> = self.needed.iter().map(|name| (1, string(name))).collect();
        dynamic.extend(self.soname.iter().map(|name| (14, string(name))));
        let mut symbols = vec![0; 24];
        for name in &self.defines {
            symbols.extend((string(name) as u32).to_le_bytes());
            symbols.extend([0x12, 0, 1, 0]);
            symbols.extend([0x100u64, 0].map(u64::to_le_bytes).concat());
        }
        let count = self.defines.len() as u32 + 1;
        let hash =
            [1, count, count - 1, 0].into_iter().chain(0..count - 1).flat_map(u32::to_le_bytes);

        let mut file = vec![0; 0x100];
        let mut place = |bytes: &[u8]| {
            file.resize(file.len().next_multiple_of(8), 0);
            file.extend(bytes);
            ((file.len() - bytes.len()) as u64, bytes.len() as u64)
        };
        let interpreter =
            self.interpreter.as_ref().map(|path| place(format!("{path}\0").as_bytes()));
        dynamic.extend([(4, place(&hash.collect::<Vec<_>>()).0), (6, place(&symbols).0)]);
        dynamic.extend([(5, place(&strings).0), (10, strings.len() as u64), (11, 24), (0, 0)]);
        let entries = dynamic.into_iter().flat_map(|(tag, value): (u64, u64)| [tag, value]);
        let dynamic = place(&entries.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
        place(&self.payload);

        let mut segments = vec![(1u32, (0, file.len() as u64), 0x10000), (2, dynamic, 8)];
        segments.extend(interpreter.map(|range| (3, range, 1)));
        let mut header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
        header.extend([3, self.machine, 1, 0].map(u16::to_le_bytes).concat());
        header.extend([0x100u64, 64, 0].map(u64::to_le_bytes).concat());
        header
            .extend([0, 0, 64, 56, segments.len() as u16, 64, 0, 0].map(u16::to_le_bytes).concat());
        for (kind, (at, size), align) in segments {
            header.extend([kind, 7].map(u32::to_le_bytes).concat());
            header.extend([at, at, at, size, size, align].map(u64::to_le_bytes).concat());
        }
        file[..header.len()].copy_from_slice(&header);
        file
    }
}
