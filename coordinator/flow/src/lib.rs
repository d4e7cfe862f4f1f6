//! Workflows as Petri nets: their language, and firing them.

mod value;

pub use value::{BlockName, Extent, File, Value};
