//! The commands in the manual, run as they stand.

use std::{fs, path::Path};

use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)).unwrap()
}

/// Runs the shell blocks under "Quick start", but for the line that installs. `CHASKI_INSTALLED`
/// names the folder of another `chaski` to run them with.
fn quick_start(name: &str) -> String {
    let page = page(name);
    let section = page.split("\n## ").find(|section| section.starts_with("Quick start")).unwrap();
    let blocks = section.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let lines = blocks.flat_map(str::lines).filter(|line| !line.starts_with("cargo install"));
    let home = Home::new();
    let mut shell = home.program("/bin/sh");
    if let Ok(folder) = std::env::var("CHASKI_INSTALLED") {
        shell.env("PATH", format!("{folder}:/usr/bin:/bin"));
    }
    let ran = feed(shell.args(["-ec", &lines.collect::<Vec<_>>().join("\n")]), "");
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.stdout
}

#[test]
fn the_commands_quick_start_carries_a_message_and_its_reply() {
    let printed = quick_start("cli.md");
    for expected in ["    Please run the parser tests.", "    All 42 pass.", "status  delivered"] {
        assert!(printed.contains(expected), "{printed}");
    }
}

#[test]
fn the_agents_quick_start_leaves_both_agents_set_up() {
    // The live row `terminal.quick-start` goes on from here with the real agents.
    let printed = quick_start("agents.md");
    for file in [".claude/settings.json", ".claude.json", ".codex/hooks.json", ".codex/config.toml"]
    {
        assert!(printed.contains(file), "{printed}");
    }
}

#[test]
fn the_manual_names_every_command_and_flag() {
    let (home, manual) = (Home::new(), page("cli.md"));
    let help = home.run("--help").stdout;
    let groups = help.lines().take_while(|line| *line != "Options:");
    let commands: Vec<_> =
        groups.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.len() > 35);
    for command in commands {
        assert!(manual.contains(&format!("`{command}")), "{command}");
        let help = home.run(&format!("{command} -h")).stdout;
        for word in
            help.split([' ', '\n', ',', '`', ';', ':']).filter(|word| word.starts_with("--"))
        {
            assert!(word == "--help" || manual.contains(word), "{command} {word}");
        }
    }
}
