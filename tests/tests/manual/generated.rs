//! The completions and man pages that the programs make.

use gleaner_tests::{Desk, Process};
use std::process::Command;

/// What bash offers for the last word.
fn complete(desk: &Desk, line: &str) -> String {
    let name = line.split(' ').next().unwrap();
    desk.write("script", desk.run(&format!("{name} completions bash")).succeeds());
    let press_tab = r#"source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        "$(complete -p "$1" | sed 's/.*-F //; s/ .*//')" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}""#;
    let mut bash = Command::new("bash");
    bash.args(["-c", press_tab, "bash"]).args(line.split(' ')).current_dir(desk.path(""));
    Process::start(bash).finish().line()
}

#[test]
fn bash_completes_commands_and_options_but_not_hidden_ones() {
    let desk = Desk::default();
    assert_eq!(complete(&desk, "gleaner job ret"), "retry");
    assert_eq!(complete(&desk, "gleaner run --each"), "--each-line --each-file");
    assert_eq!(complete(&desk, "gleaner-client pause --u"), "--until-tomorrow");
    assert_eq!(complete(&desk, "gleaner-client s"), "share status");
    assert_eq!(complete(&desk, "gleaner-cluster --nodes 2 sort --form"), "--format");
    for name in ["gleaner", "gleaner-client", "gleaner-cluster"] {
        for shell in ["zsh", "fish", "powershell", "elvish"] {
            assert!(desk.run(&format!("{name} completions {shell}")).text().contains("man-pages"));
        }
    }
}

#[test]
fn each_command_has_a_man_page_with_its_examples() {
    let desk = Desk::default();
    for name in ["gleaner", "gleaner-client", "gleaner-cluster"] {
        desk.run(&format!("{name} man-pages man/man1")).succeeds();
    }
    for (page, example) in [
        ("gleaner-job-retry", "gleaner job retry 12"),
        ("gleaner-client-pause", "pause --for 2h"),
        ("gleaner-cluster", "gleaner-cluster sort big.txt"),
    ] {
        let text = desk.text(&format!("man/man1/{page}.1")).replace("\\-", "-");
        assert!(text.split_once(".SH EXAMPLES").unwrap().1.contains(example), "{text}");
    }
    assert!(!desk.path("man/man1/gleaner-client-service.1").exists());
    desk.run("gleaner man-pages man/man1/gleaner.1").fails(2, "cannot write to man/man1/gleaner.1");
}
