//! `gleaner flow draw`.

mod dot;
mod figure;
mod layout;
mod orient;
mod path;
mod svg;

pub use dot::to_dot;
pub use svg::to_svg;

use crate::load::{has_ending, load};
use anyhow::Result;
use clap::{Args, ValueEnum};
use gleaner_core::{bad_input, private_temporary_folder};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Examples:
  gleaner flow draw pipeline.toml -o pipeline.svg
  gleaner flow draw model.pnml | dot -Tpdf -o model.pdf")]
pub struct DrawArgs {
    /// A workflow (TOML), or a place/transition net in PNML
    net: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// [default: by the ending of FILE, and dot on standard output]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Graphviz's language
    Dot,
    /// A picture, which needs no Graphviz
    Svg,
}

impl DrawArgs {
    pub fn net(&self) -> &Path {
        &self.net
    }

    pub fn run(self) -> Result<()> {
        let format = self.format.map_or_else(|| format_of(&self.output), Ok)?;
        let (net, _) = load(&self.net)?;
        let drawing = match format {
            Format::Dot => to_dot(&net),
            Format::Svg => to_svg(&net)?,
        };
        if self.output == Path::new("-") {
            return Ok(io::stdout().lock().write_all(drawing.as_bytes())?);
        }
        write_whole(&self.output, &drawing)
            .map_err(|error| bad_input!("cannot write {}: {error}", self.output.display()))
    }
}

fn format_of(output: &Path) -> Result<Format> {
    if has_ending(output, "svg") {
        Ok(Format::Svg)
    } else if output.extension().is_none() || has_ending(output, "dot") || has_ending(output, "gv") {
        Ok(Format::Dot)
    } else {
        Err(bad_input!("cannot tell the format of {}: end it in .svg or .dot, or give --format", output.display()))
    }
}

fn write_whole(path: &Path, content: &str) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A device or a pipe is written to, not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, content);
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let hideout = private_temporary_folder(target.parent().unwrap_or(&target))?;
    let staged = hideout.path().join("drawing");
    let mut file = File::create_new(&staged)?;
    file.write_all(content.as_bytes())?;
    if let Some(old) = old {
        // A rename would replace even a file that this user may not write to.
        File::options().write(true).open(&target)?;
        file.set_permissions(old.permissions())?;
        file.sync_all()?;
    }
    fs::rename(staged, target)
}
