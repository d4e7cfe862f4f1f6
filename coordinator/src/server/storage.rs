//! What the coordinator keeps on its disk: records and blocks.

pub mod block_files;
mod catalog;
pub mod data_folder;
mod full_disk;
pub mod quotas;
pub mod records;
pub mod transfer;
