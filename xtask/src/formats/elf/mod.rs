//! What an ELF file says about itself.

use std::ops::Range;

use goblin::elf::{Elf, program_header::PT_INTERP};

#[derive(Debug, Clone)]
pub struct Facts {
    pub machine: u16,
    pub interpreter: Option<String>,
    /// Where PT_INTERP's string lies in the file, its final NUL included.
    pub interpreter_range: Option<Range<usize>>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub is_musl_loader: bool,
    pub is_program: bool,
}

impl Facts {
    pub fn read(bytes: &[u8]) -> Result<Facts, String> {
        let elf = Elf::parse(bytes).map_err(|error| error.to_string())?;
        let defines = |name| {
            (elf.dynsyms.iter())
                .any(|s| s.st_shndx != 0 && elf.dynstrtab.get_at(s.st_name) == Some(name))
        };
        let interpreter = elf.program_headers.iter().find(|header| header.p_type == PT_INTERP);
        Ok(Facts {
            machine: elf.header.e_machine,
            interpreter: elf.interpreter.map(str::to_owned),
            interpreter_range: interpreter.map(|header| header.file_range()),
            soname: elf.soname.map(str::to_owned),
            needed: elf.libraries.iter().map(|name| (*name).to_owned()).collect(),
            is_musl_loader: defines("__dls3") && defines("__libc_start_main"),
            is_program: interpreter.is_some() || !elf.is_lib,
        })
    }
}
