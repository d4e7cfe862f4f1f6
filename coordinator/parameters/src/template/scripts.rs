//! Finds the words of a command that another program will read as code.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Argument,
    ShellScript(Shell),
    /// The program of awk or jq, where `{print}` or `{name}` is ordinary.
    FilterScript,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    Posix,
    Cmd,
    Pwsh,
}

impl Shell {
    pub fn safe_spelling(self, name: &str) -> String {
        match self {
            Self::Posix => format!("pass it as an argument, as in sh -c 'echo \"$1\"' sh {{{name}}}"),
            Self::Cmd => {
                format!("run the program without cmd, or use --env VALUE={{{name}}} and cmd /v:on /c echo !VALUE!")
            }
            Self::Pwsh => format!("use -File script.ps1 {{{name}}}, or --env VALUE={{{name}}} and $env:VALUE"),
        }
    }
}

/// An interpreter counts at any position, since it may stand behind `env`, `nice`, `timeout` and the like.
pub fn roles(words: &[String]) -> Vec<Role> {
    let mut roles = vec![Role::Argument; words.len()];
    for (position, word) in words.iter().enumerate() {
        if let Some((role, script)) = script_of(&program_name(word), &words[position + 1..]) {
            roles[position + 1..].iter_mut().take(script.end).skip(script.start).for_each(|slot| *slot = role);
            break;
        }
    }
    roles
}

fn script_of(program: &str, arguments: &[String]) -> Option<(Role, Range<usize>)> {
    let one = |position: usize| position..position + 1;
    let rest = |position: usize| position..arguments.len();
    Some(match program {
        "sh" | "bash" | "dash" | "zsh" | "ksh" | "mksh" | "ash" | "csh" | "tcsh" | "fish" => {
            (Role::ShellScript(Shell::Posix), one(posix_script(arguments)?))
        }
        "cmd" => (Role::ShellScript(Shell::Cmd), rest(arguments.iter().position(|word| starts_cmd_script(word))?)),
        "powershell" | "pwsh" => (Role::ShellScript(Shell::Pwsh), rest(powershell_script(program, arguments)?)),
        "awk" | "gawk" | "mawk" | "nawk" | "jq" | "gojq" | "jaq" | "yq" | "sed" | "perl" => {
            (Role::FilterScript, one(filter_script(arguments)?))
        }
        _ => return None,
    })
}

fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").to_owned()
}

/// The first word after the options, if `c` is among them.
fn posix_script(arguments: &[String]) -> Option<usize> {
    let mut has_script = false;
    let mut position = 0;
    loop {
        match arguments.get(position)?.as_str() {
            "--" | "-" => return has_script.then_some(position + 1),
            "--rcfile" | "--init-file" => position += 1,
            long if long.starts_with("--") => has_script |= long == "--command",
            short if short.starts_with(['-', '+']) => {
                has_script |= short.contains('c');
                position += short.matches(['o', 'O']).count();
            }
            _ => return has_script.then_some(position),
        }
        position += 1;
    }
}

fn starts_cmd_script(word: &str) -> bool {
    word.starts_with('/') && word.split('/').any(|switch| switch.starts_with(['c', 'C', 'k', 'K']))
}

/// With neither option, `powershell` reads its arguments as a command and `pwsh` as a file.
fn powershell_script(program: &str, arguments: &[String]) -> Option<usize> {
    let abbreviates = |word: &str, option: &str| word.len() > 1 && option.starts_with(&word.to_lowercase());
    match arguments.iter().position(|word| abbreviates(word, "-command") || abbreviates(word, "-file")) {
        Some(position) => abbreviates(&arguments[position], "-command").then_some(position),
        None => (program == "powershell").then_some(0),
    }
}

fn filter_script(arguments: &[String]) -> Option<usize> {
    let mut position = 0;
    loop {
        position += match arguments.get(position)?.as_str() {
            "-f" | "--file" | "--from-file" => return None,
            "-v" | "-F" | "--indent" => 2,
            "--arg" | "--argjson" | "--slurpfile" | "--rawfile" => 3,
            option if option.starts_with('-') => 1,
            _ => return Some(position),
        };
    }
}
