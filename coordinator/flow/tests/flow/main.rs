//! The language and the engine, through the crate's public interface.

mod bounds;
mod errors;
mod expressions;
mod firing;
mod handing;
mod junk;
mod mapreduce;
mod matching;
mod programs;
mod sources;
mod support;
