//! The coordinator's blocks, and the order of a commit. The disk is behind traits, so that the simulator runs this code too.

mod by_block;
mod catalog;
mod commit;
mod packs;
mod storage;

pub use catalog::{BLOCKS_PREFIX, Catalog, UPLOADS_PREFIX};
pub use commit::Unsaved;
pub use storage::{BlockFolder, PackFile, RecordStore, StoredBlock};
