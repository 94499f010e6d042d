//! Puts a bundle together from real files, then shows it to `inspect` and to the loader.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

use super::{part, text};
use crate::support::{Ran, Sandbox, run};

pub const APP: &str = "libapp.so";
pub const LOADER: &str = "libld.so";

pub struct Bundle {
    sandbox: Sandbox,
    /// Each link's name and its file. None leaves them to `inspect`, which then has no manifest.
    links: Option<BTreeMap<String, String>>,
    abi: &'static str,
    qemu: &'static str,
    /// The kernel starts the program, with no loader on the command line.
    pub is_direct: bool,
    has_starter: bool,
}

impl Bundle {
    /// A program and the loader of musl 1.2.5.
    pub fn of(program: &str) -> Bundle {
        let sandbox = Sandbox::new();
        let links = Some(BTreeMap::new());
        let abi = "arm64-v8a";
        let qemu = "qemu-aarch64-static";
        Bundle { sandbox, links, abi, qemu, is_direct: false, has_starter: true }
            .with(APP, program)
            .with(LOADER, "ldmusl")
    }

    pub fn x86_64() -> Bundle {
        let bundle = Bundle::of("ninja-x86_64").with(LOADER, "musl-x86_64");
        bundle.moved_to("x86_64", "qemu-x86_64-static")
    }

    fn moved_to(self, abi: &'static str, qemu: &'static str) -> Bundle {
        fs::rename(self.path(""), self.sandbox.path(abi)).unwrap();
        Bundle { abi, qemu, ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path(self.abi).join(name)
    }

    /// A path outside the bundle.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.sandbox.path(name)
    }

    /// The parts are shared, so a name is cleared before anything is written to it.
    fn cleared(&self, name: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        if path.exists() {
            fs::remove_file(&path).unwrap();
        }
        path
    }

    pub fn with(self, name: &str, source: &str) -> Bundle {
        symlink(part(source), self.cleared(name)).unwrap();
        self
    }

    pub fn without(mut self, name: &str) -> Bundle {
        self.cleared(name);
        self.links.iter_mut().for_each(|links| links.retain(|_, file| file != name));
        self
    }

    pub fn link(mut self, name: &str, file: &str) -> Bundle {
        self.links.as_mut().unwrap().insert(name.into(), file.into());
        self
    }

    pub fn unlink(mut self, name: &str) -> Bundle {
        self.links.as_mut().unwrap().remove(name).unwrap();
        self
    }

    pub fn foreign(self) -> Bundle {
        Bundle { links: None, ..self }
    }

    pub fn direct(self) -> Bundle {
        Bundle { is_direct: true, ..self }
    }

    pub fn without_starter(self) -> Bundle {
        Bundle { has_starter: false, ..self }
    }

    pub fn edit(self, name: &str, change: impl FnOnce(&mut Vec<u8>)) -> Bundle {
        let mut bytes = fs::read(self.path(name)).unwrap();
        change(&mut bytes);
        fs::write(self.cleared(name), bytes).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Overwrites the first string that is `old`, which lies in the table of dynamic names.
    pub fn rename(self, name: &str, old: &str, new: &str) -> Bundle {
        self.edit(name, |bytes| {
            let at = memchr::memmem::find(bytes, format!("\0{old}\0").as_bytes()).unwrap() + 1;
            bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
        })
    }

    pub fn patchelf(self, name: &str, arguments: &str) -> Bundle {
        let bundle = self.edit(name, |_| ());
        let mut patchelf = Command::new("patchelf");
        patchelf.args(["--page-size", "65536"]).args(arguments.split(' '));
        run(patchelf.arg(bundle.path(name))).success();
        bundle
    }

    pub fn needing(self, library: &str) -> Bundle {
        self.patchelf(APP, &format!("--add-needed {library}"))
    }

    /// Adds a library that GCC compiles from `source` and LLVM's linker links.
    pub fn compiled(self, name: &str, source: &str, linker_flags: &[&str]) -> Bundle {
        self.sandbox.write("a.c", source);
        self.sandbox.write("versions", "OLD {};");
        run(self.sandbox.program("aarch64-linux-gnu-gcc").args(["-c", "-fPIC", "a.c"])).success();
        // GNU ld cannot pack relocations in Android's way, and Rust comes with one that can.
        let libdir = run(Command::new("rustc").args(["--print", "target-libdir"])).success().stdout;
        let mut linker = self.sandbox.program(Path::new(libdir.trim()).join("../bin/rust-lld"));
        linker.args(["-flavor", "gnu", "-shared", "a.o"]).args(linker_flags);
        run(linker.arg("-o").arg(self.cleared(name))).success();
        self
    }

    /// Runs `inspect`, and makes the links that the app would.
    pub fn inspect(&self) -> Value {
        let mut line = format!("inspect --json {}", self.abi);
        if let Some(links) = &self.links {
            self.sandbox.write("jnipack.toml", self.manifest(links));
            line += " --manifest jnipack.toml";
        }
        let ran = self.sandbox.run(&line);
        let inspected = ran.json()["bundles"][0].take();
        assert!(inspected.is_object(), "{ran:#?}");
        let advised = inspected["links"].as_object().unwrap().iter();
        let advised = advised.map(|(name, file)| (name.clone(), text(file).to_owned())).collect();
        fs::create_dir(self.scratch("links")).unwrap();
        for (name, file) in self.links.as_ref().unwrap_or(&advised) {
            symlink(self.path(file), self.scratch("links").join(name)).unwrap();
        }
        inspected
    }

    fn manifest(&self, links: &BTreeMap<String, String>) -> String {
        let mut manifest = format!("abi = {:?}\n", self.abi);
        for entry in fs::read_dir(self.path("")).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let provides: Vec<_> = links.iter().filter(|it| *it.1 == name).map(|it| it.0).collect();
            if name.ends_with(".so") {
                manifest += &format!("[[file]]\nname = {name:?}\npath = {name:?}\n");
                manifest += &format!("provides = {provides:?}\n");
                if name == APP && !self.has_starter {
                    manifest += "starter = false\n";
                }
            }
        }
        manifest
    }

    /// qemu, with the library path of the launcher and nothing to run yet.
    pub fn qemu(&self) -> Command {
        let links = self.scratch("links");
        let libraries = self.path("");
        let mut qemu = self.sandbox.program(self.qemu);
        qemu.arg("-E").arg(format!("LD_LIBRARY_PATH={}:{}", links.display(), libraries.display()));
        qemu.current_dir(libraries);
        qemu
    }

    /// The loader's own verdict, reached without running any of the program.
    pub fn list(&self, options: &[&str]) -> Ran {
        run(self.qemu().args([LOADER, "--list"]).args(options).arg(self.path(APP)))
    }

    pub fn version(&self) -> Ran {
        let loader = (!self.is_direct).then_some(LOADER);
        run(self.qemu().args(loader).arg(self.path(APP)).arg("--version"))
    }
}

/// The C++ runtime of the default bundle.
pub fn with_cxx(bundle: Bundle) -> Bundle {
    let bundle = bundle.with("libstdcxx.so", "stdcxx").with("libgcc_s.so", "gcc_s");
    let bundle = bundle.link("libstdc++.so.6", "libstdcxx.so").link(HASHED_GCC, "libgcc_s.so");
    bundle.link("libgcc_s.so.1", "libgcc_s.so")
}

/// What the default bundle's libstdc++ calls its libgcc.
pub const HASHED_GCC: &str = "libgcc_s-2d945d6c.so.1";
