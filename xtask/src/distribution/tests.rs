//! The gates' rules, and the states that a working copy can be in.

use std::{fs, path::Path};

use super::{Checkout, Gate, Scratch, dependencies, files};

fn found(gate: Gate, checkout: &Checkout) -> Vec<String> {
    gate(checkout).unwrap().into_iter().map(|finding| finding.subject).collect()
}

#[test]
fn names_are_matched_as_whole_words_in_any_spelling() {
    for path in [
        "vendor/@anthropic-ai/anything/index.d.ts",
        "a/Claude_Agent_SDK/__init__.py",
        "third_party/@github/copilot/index.js",
        "claude-agent-sdk-linux-x64/LICENSE.md",
        "dist/anthropic-ai-claude-code-2.0.1.tgz",
        "claude_agent_sdk-0.1.0-py3-none-any.whl",
        "bin/cursor-agent",
        "web/node_modules/left-pad/index.js",
    ] {
        assert!(files::by_name(Path::new(path)).is_some(), "{path}");
    }
    for path in [
        "src/hooks/claude_code.rs",
        "docs/claude-code.md",
        "tests/claude/stop.json",
        "claude-codes/a.js",
        "node_modules.txt",
    ] {
        assert_eq!(files::by_name(Path::new(path)), None, "{path}");
    }
}

#[test]
fn a_renamed_copy_is_known_by_its_content() {
    let project = Scratch::new().unwrap();
    let tar = [&[0; 257][..], b"ustar\0"].concat();
    let planted: [(&str, &[u8]); 5] = [
        ("a/claude", b"\x7fELF\x02"),
        ("b/notes.md", b"\x1f\x8b\x08"),
        ("c/data", &tar),
        ("d/package.json", br#"{"dependencies": {"@anthropic-ai/claude-agent-sdk": "1"}}"#),
        ("e/requirements.txt", b"claude_agent_sdk==0.1\r\n"),
    ];
    planted.iter().for_each(|(path, content)| project.write(path, content).unwrap());
    project.write("f/package.json", r#"{"name": "ours"}"#).unwrap();
    project.track_all().unwrap();
    for gate in [files::in_tracked, files::in_packages] {
        assert_eq!(found(gate, &project.checkout()), planted.map(|(path, _)| path));
    }
}

#[test]
fn licences_are_read_as_expressions() {
    for licence in [
        "MIT",
        "MIT/Apache-2.0",
        "(MIT OR Apache-2.0) AND Unicode-3.0",
        "LGPL-2.1-or-later OR MIT",
        "Apache-2.0 WITH LLVM-exception",
    ] {
        assert_eq!(dependencies::licence_fault(Some(licence)), None, "{licence}");
    }
    for licence in [
        "AGPL-3.0-only",
        "MIT AND GPL-2.0-only",
        "BUSL-1.1",
        "LicenseRef-Proprietary",
        "SEE LICENSE IN README.md",
        "",
    ] {
        assert!(dependencies::licence_fault(Some(licence)).is_some(), "{licence}");
    }
}

#[test]
fn the_gates_work_in_a_clone_a_worktree_and_an_export_with_uncommitted_changes() {
    let project = Scratch::new().unwrap();
    project.write("old/claude-code.js", "").unwrap();
    project.track_all().unwrap();
    let origin = project.checkout();
    let identity = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ];
    origin
        .git(&[&identity[..], &["commit", "--quiet", "--no-verify", "-m", "Start"]].concat())
        .unwrap();
    origin.git(&["worktree", "add", "--quiet", "--detach", "../worktree"]).unwrap();
    origin.git(&["clone", "--quiet", ".", "../clone"]).unwrap();
    origin.git(&["checkout-index", "--all", "--prefix=../export/"]).unwrap();

    for name in ["clone", "worktree", "export"] {
        let copy = Checkout::at(origin.root.with_file_name(name));
        fs::remove_file(copy.root.join("docs/claude-code.md")).unwrap();
        fs::write(copy.root.join("src/lib.rs"), files::NOTICES[0].concat()).unwrap();
        for gate in [files::in_tracked, files::in_packages] {
            assert_eq!(found(gate, &copy), ["old/claude-code.js", "src/lib.rs"], "{name}");
        }
        assert_eq!(found(dependencies::in_lock_file, &copy), [""; 0], "{name}");
    }
}

#[test]
fn a_stale_lock_file_is_an_error_and_not_a_pass() {
    let project = Scratch::new().unwrap();
    let lock = fs::read(project.checkout().root.join("Cargo.lock")).unwrap();
    project.depend_on(&[("copyleft", "GPL-3.0-only")]).unwrap();
    project.write("Cargo.lock", lock).unwrap();
    assert!(
        dependencies::in_lock_file(&project.checkout())
            .unwrap_err()
            .to_string()
            .contains("--locked")
    );
}
