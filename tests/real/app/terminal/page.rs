//! The page of a real APK in Chromium, on the launcher and Debian's programs under an app's filter.

use std::{fs, path::PathBuf, process::Command};

use super::fixture;
use crate::{
    app::chromium,
    starter::{
        app::{Arch, as_app},
        programs_phone::{Phone, source},
    },
    support::{Ran, real::Project, repository, run},
};

const MANIFEST: &str = r#"
abi = "x86_64"

[app]
id = "com.example.terminal"
name = "Terminal"
view = "terminal"
run = ["bash"]
"#;
const PACKAGES: [&str; 4] = ["bash", "coreutils", "ncurses-bin", "vim-tiny"];

fn compile(project: &Project, main: &str) -> PathBuf {
    let mut javac = Command::new("javac");
    javac
        .current_dir(repository())
        .args(["-Xlint:all", "-Werror", "-d"])
        .arg(project.path("classes"));
    javac.args(["-sourcepath", "gradle-shim/java:gradle-shim/app/java"]).arg(fixture(main));
    run(&mut javac).success();
    project.path("classes")
}

/// A stand-in for the starter that runs the real one under an app's rules, so the keeper and the terminal are too.
fn write_gate(project: &Project, phone: &Phone) -> PathBuf {
    let wrapper = [as_app(Arch::X86_64), phone.path(""), phone.allowed_numbers()];
    let wrapper = shlex::try_join(wrapper.iter().map(|path| path.to_str().unwrap())).unwrap();
    let script = format!(
        "#!/bin/bash\nreal=/data/app/terminal/lib/libjnipack.so\nexec {wrapper} $real \"${{@/#\"$0\"/$real}}\"\n"
    );
    project.write("gate/libjnipack.so", script);
    project.tool("gate", "chmod 755 libjnipack.so");
    project.path("gate/libjnipack.so")
}

/// Runs a script of the fixtures, whose arguments are the page's folder, the home folder and the app's command.
fn drive(script: &str) -> Ran {
    let project = Project::new("x86_64");
    let tables = PACKAGES.map(|name| format!("[[package]]\ndebian = \"trixie/{name}\"\n"));
    project.write("jnipack.toml", format!("{MANIFEST}{}", tables.concat()));
    project.online("fetch").success();
    project.online("apk --unsigned --level fast --out app.apk").success();
    project.tool("", "unzip -q app.apk assets/jnipack-terminal/*");

    let phone = Phone::new(Arch::X86_64, 29);
    phone.install("terminal", &project.path("jniLibs"));
    let java = run(Command::new("sh").args(["-c", "command -v java"])).success().stdout;
    let mut node = chromium::script(&fixture(script));
    node.arg(project.path("assets/jnipack-terminal")).arg(phone.path("data/data/terminal/home"));
    node.arg("bash").arg(source("phone.sh")).arg(phone.path("").parent().unwrap());
    node.args([java.trim(), "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp"]);
    node.arg(compile(&project, "TerminalApp.java")).arg("dev.jnipack.TerminalApp");
    run(node.arg(write_gate(&project, &phone))).success()
}

#[test]
fn bash_and_vim_work_in_the_page() {
    drive("use.js").stdout_has("all passed");
}

#[test]
fn the_backlog_and_the_lines_keep_every_byte_however_it_is_cut() {
    let project = Project::new("x86_64");
    let mut java = Command::new("java");
    java.arg("-cp").arg(compile(&project, "Pieces.java")).arg("dev.jnipack.Pieces");
    run(&mut java).success().stdout_has("500 backlogs and 50 outputs");
}

#[test]
fn the_built_in_description_is_that_of_ncurses() {
    let java = repository().join("gradle-shim/java/dev/jnipack/Terminfo.java");
    let java = fs::read_to_string(java).unwrap();
    let pieces = java.lines().filter_map(|line| line.trim().strip_prefix("+ \""));
    let entry: String = pieces.map(|piece| piece.trim_end_matches(['"', ';'])).collect();
    let shown = run(Command::new("infocmp").args(["-1", "xterm-256color"]).env("TERMINFO", entry));
    shown
        .success()
        .stdout_has("file: $TERMINFO")
        .stdout_has("\tkcuu1=\\EOA,")
        .stdout_has("\tcolors#0x100,");
}
