//! The dashboard's pages: as the coordinator serves them, and as one file that needs no server.

mod assets;
mod page;

pub use assets::Asset;
pub use page::{Page, REPORT_MARK, self_contained};
