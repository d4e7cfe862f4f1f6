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
use gleaner_core::bad_input;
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
    pub output: PathBuf,
    /// What to write [default: by the ending of FILE, and dot on standard output]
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
    pub fn drawing(&self) -> Result<String> {
        let format = self.format.map_or_else(|| format_of(&self.output), Ok)?;
        let (net, _) = load(&self.net)?;
        match format {
            Format::Dot => Ok(to_dot(&net)),
            Format::Svg => to_svg(&net),
        }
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
