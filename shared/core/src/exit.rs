//! How an error becomes a message and an exit status.

use std::process::ExitCode;

/// An error that is the user's to mend: bad usage or bad input.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadInput(pub String);

/// Makes an [`anyhow::Error`] that ends the program with status 2.
#[macro_export]
macro_rules! bad_input {
    ($($message:tt)*) => {
        anyhow::Error::from($crate::BadInput(format!($($message)*)))
    };
}

/// Like `eprintln!`, but a closed standard error does not end the program and lose its results.
#[macro_export]
macro_rules! say {
    ($($message:tt)*) => {{
        let _ = std::io::Write::write_all(&mut std::io::stderr(), (format!($($message)*) + "\n").as_bytes());
    }};
}

pub fn exit_status(program: &str, outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    crate::say!("{program}: {error:#}");
    ExitCode::from(if error.is::<BadInput>() { 2 } else { 1 })
}
