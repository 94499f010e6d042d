use crate::support::{Sandbox, repository};

fn commands(sandbox: &Sandbox, parent: &str) -> Vec<String> {
    let help = sandbox.run(&format!("{parent} --help")).success().stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let named = lines.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let names = named.filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(|name| format!("{parent} {name}")).collect()
}

#[test]
fn every_help_has_an_example() {
    let sandbox = Sandbox::new();
    let all = [commands(&sandbox, ""), commands(&sandbox, "cache")].concat();
    for expected in ["fetch", "run", "cache prune"] {
        assert!(all.iter().any(|command| command.trim() == expected), "{all:?}");
    }
    for command in all {
        let help = sandbox.run(&format!("{command} --help")).success().stdout;
        let examples = help.split_once("\nExample").expect(&command).1;
        assert!(examples.contains(&format!("jnipack {}", command.trim())), "{help}");
    }
}

#[test]
fn the_manual_lists_exactly_the_commands() {
    let page = std::fs::read_to_string(repository().join("docs/commands.md")).unwrap();
    let table = page.split("\n## ").next().unwrap();
    let first_cells = table.lines().filter_map(|row| row.strip_prefix("| `")?.split(" | ").next());
    let mut documented: Vec<_> = first_cells
        .flat_map(|cell| cell.split(", `"))
        .filter_map(|usage| usage.split([' ', '`']).next())
        .collect();
    let listed = commands(&Sandbox::new(), "");
    let mut listed: Vec<_> = listed.iter().map(|command| command.trim()).collect();
    documented.sort();
    listed.sort();
    assert_eq!(documented, listed);
}

#[test]
fn completions_know_the_commands_and_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        sandbox.run(&format!("completions {shell}")).success().says("verify-device").says("locked");
    }
}
