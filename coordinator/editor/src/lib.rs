//! The net editor. The TOML text is the one truth: edits change it in place, and the picture is read from it.
//! Nothing here touches a file.

mod arcs;
mod check;
mod draft;
mod edit;
mod file;
mod folder;
mod outline;

pub use arcs::{ArcKey, WrittenArc};
pub use check::{Check, Problem, Step, Trace, Verdict, check};
pub use edit::{Edit, apply};
pub use file::{open, save};
pub use folder::Folder;
pub use outline::{Node, Outline, Setting};
