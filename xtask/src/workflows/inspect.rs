//! Explains any ELF file, folder or Android archive.
