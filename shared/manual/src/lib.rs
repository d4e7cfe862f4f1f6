//! Shell completions and man pages, made on request from the definition that a program parses its arguments with.

mod pages;

use anyhow::Result;
use clap::{Command, Subcommand};
use clap_complete::Shell;
use std::io::{Write, stdout};
use std::path::PathBuf;

/// Gives a program's help for `ManualCommand` its examples.
#[macro_export]
macro_rules! examples_for {
    ($program:literal) => {
        |command: clap::Command| match command.get_name() {
            "completions" => command.after_help(concat!(
                "Examples:\n",
                concat!(
                    "  ",
                    $program,
                    " completions bash > ~/.local/share/bash-completion/completions/",
                    $program,
                    "\n"
                ),
                concat!("  ", $program, " completions fish > ~/.config/fish/completions/", $program, ".fish"),
            )),
            "man-pages" => command.after_help(concat!("Example:\n  ", $program, " man-pages ~/.cargo/share/man/man1")),
            _ => command,
        }
    };
}

#[derive(Subcommand)]
pub enum ManualCommand {
    /// Print the script that lets a shell complete these commands
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
    /// Write a man page for each command
    ManPages {
        /// The folder for them, which is made if need be
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

impl ManualCommand {
    pub fn run(self, program: Command) -> Result<()> {
        match self {
            Self::Completions { shell } => Ok(stdout().write_all(completions(shell, &program).as_bytes())?),
            Self::ManPages { folder } => pages::write(program, &folder),
        }
    }
}

fn completions(shell: Shell, program: &Command) -> String {
    let name = program.get_name();
    if shell != Shell::Bash {
        return generate(shell, program, name);
    }
    // With a hyphen in the name, clap_complete spells its cases in two ways, and nothing completes after a command.
    let plain = name.replace('-', "_");
    generate(shell, program, &plain).replace(&format!(" {plain}\n"), &format!(" {name}\n"))
}

fn generate(shell: Shell, program: &Command, name: &str) -> String {
    // The generators would offer hidden commands too, and clap cannot remove one.
    let mut offered = Command::new(&*name.to_owned().leak())
        .version(env!("CARGO_PKG_VERSION"))
        .args(program.get_arguments())
        .groups(program.get_groups())
        .subcommands(program.get_subcommands().filter(|command| !command.is_hide_set()));
    // They also panic if they cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offered, name, &mut script);
    String::from_utf8_lossy(&script).into()
}
