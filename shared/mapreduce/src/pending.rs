//! The signatures of the steps.

use crate::{Line, Made, MapReduce, Output, Scratch, Step};
use anyhow::{Result, bail};
use gleaner_core::{Data, Sink};

pub struct Emitter<'a, J>(std::marker::PhantomData<&'a J>);
pub struct Values<'a, J>(std::marker::PhantomData<&'a J>);

#[derive(serde::Serialize, serde::Deserialize)]
pub struct WordCount;

impl MapReduce for WordCount {
    type Value = u64;

    fn map(&self, _: Line, _: &mut Emitter<Self>) -> Result<()> {
        Ok(())
    }

    fn reduce(&self, _: &[u8], _: &mut Values<Self>, _: &mut Output) -> Result<()> {
        Ok(())
    }
}

pub fn perform<J: MapReduce>(_: &J, _: &Step, _: &[Data], _: &mut dyn Sink, _: &mut Scratch) -> Result<Made> {
    bail!("not written yet")
}
