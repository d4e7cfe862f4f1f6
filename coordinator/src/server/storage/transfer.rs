//! Moving blocks between the network and the coordinator's disk.

use super::block_files::{NewFile, StoredBlock};
use super::quotas::too_much_uploaded;
use crate::server::door::allowance::{Claim, Gauge, total_bytes};
use crate::server::grid::Grid;
use crate::server::requests::caller::Caller;
use anyhow::{Context, Result};
use gleaner_core::{Block, BlockId, Data, MemberId, Piece, Sink};
use gleaner_kernels::Checker;
use gleaner_net::{Disconnected, Receiver, Refusal, Sender};
use std::io::{self, Write};
use tokio::task::block_in_place;

impl Grid {
    /// Claims the disk space for a block.
    pub fn make_room(&self, section_bytes: &[u64]) -> Result<NewFile> {
        let created = block_in_place(|| self.files.create(section_bytes));
        let fault = created.as_ref().err().map(cannot_store);
        if self.read(|state| state.storage_fault != fault) {
            fault.iter().for_each(|fault| tracing::warn!("{fault}"));
            self.update(|state| state.storage_fault = fault);
        }
        created.map_err(unable)
    }

    /// The claim counts against the member's quota while the block arrives.
    pub fn admit_upload(&self, member: MemberId, arriving: &Gauge, bytes: u64) -> Result<Claim, Refusal> {
        self.update(|state| {
            let most = state.quotas.options.user_uploads;
            let claim = arriving.claim(bytes, most).ok_or_else(|| too_much_uploaded(most))?;
            state.admit_upload(member, claim.total).map(|()| claim)
        })
    }

    /// The file is sealed. Its block becomes one that the member's jobs may name.
    pub fn keep_upload(&self, member: MemberId, file: NewFile, block: Block) {
        let now_unix_ms = self.clock.now().unix_ms;
        self.update(|state| {
            state.quotas.note_upload(member, &block);
            state.catalog.note_upload(member, block.id, now_unix_ms);
            state.catalog.add(file.keep(block));
        });
    }

    pub async fn send_pieces(&self, sender: &mut Sender, pieces: &[Piece]) -> Result<()> {
        for piece in pieces {
            let send = async {
                let stored = self.stored(piece.block)?;
                let hash = self.files.section_hash(&stored, piece.section)?;
                sender.send_section(&self.files.section(&stored, piece.section), Some(hash)).await
            };
            if let Err(error) = send.await {
                if !error.is::<Disconnected>() {
                    self.examine(piece.block)?;
                }
                // A refusal now would be read as part of the section.
                return Err(Disconnected(format!("{error:#}")).into());
            }
        }
        Ok(())
    }

    pub fn done_with<'a>(&self, pieces: impl IntoIterator<Item = &'a Piece>) {
        for piece in pieces {
            self.stored(piece.block).iter().for_each(|stored| self.files.done_with(stored, piece.section));
        }
    }

    pub fn join(&self, pieces: &[Piece]) -> Result<Data> {
        pieces.iter().map(|piece| Ok(self.files.section(&self.stored(piece.block)?, piece.section))).collect()
    }

    /// Reads a block that is suspected of damage, and returns whether it is intact. If not, it is made again.
    pub fn examine(&self, id: BlockId) -> Result<bool> {
        let Ok(stored) = self.stored(id) else { return Ok(false) };
        if block_in_place(|| self.files.is_intact(&stored))? {
            return Ok(true);
        }
        self.update(|state| {
            // Otherwise it was merely collected while it was being read.
            if state.catalog.get(id).is_some_and(|current| current.file == stored.file) {
                tracing::error!("{} is damaged or missing", self.files.path(stored.file).display());
                state.catalog.remove(id);
                state.scheduler.blocks_lost(&[id].into());
            }
        });
        Ok(false)
    }

    fn stored(&self, id: BlockId) -> Result<StoredBlock> {
        self.read(|state| state.catalog.get(id).cloned()).with_context(|| format!("block {id} is gone"))
    }
}

impl Caller {
    /// Uploads a block that is on this machine already. It blocks.
    pub fn store(&self, sections: &[Data]) -> Result<BlockId> {
        let hashes = sections.iter().map(Data::hash).collect::<Result<Vec<_>, _>>()?;
        let (id, section_bytes) = (BlockId::of_sections(&hashes), Vec::from_iter(sections.iter().map(Data::len)));
        self.grid.admit_upload(self.member.id, &Gauge::default(), total_bytes(&section_bytes))?;
        let mut file = self.grid.make_room(&section_bytes)?;
        let mut intake = Intake { file: &mut file, checker: None };
        sections.iter().try_for_each(|section| section.write_to(&mut intake)).map_err(unable)?;
        file.seal(&hashes).map_err(unable)?;
        self.grid.keep_upload(self.member.id, file, Block { id, section_bytes: section_bytes.into() });
        Ok(id)
    }
}

/// Returns once the block's content is durable. No record names it yet.
pub async fn receive_block(
    receiver: &mut Receiver,
    section_bytes: &[u64],
    file: &mut NewFile,
    checker: Option<&mut Checker>,
) -> Result<Block> {
    let (mut intake, mut hashes) = (Intake { file, checker }, Vec::new());
    for &bytes in section_bytes {
        let received = receiver.receive_section(bytes, &mut intake).await;
        hashes.push(received.map_err(|error| error.downcast().map_or_else(|error| error, unable))?);
    }
    block_in_place(|| file.seal(&hashes)).map_err(unable)?;
    Ok(Block { id: BlockId::of_sections(&hashes), section_bytes: section_bytes.into() })
}

pub fn cannot_store(error: &io::Error) -> String {
    format!("the coordinator cannot store a block: {error}; `gleaner job forget` frees the space of old results")
}

fn unable(error: io::Error) -> anyhow::Error {
    Refusal::Unable(cannot_store(&error)).into()
}

struct Intake<'a> {
    file: &'a mut NewFile,
    checker: Option<&'a mut Checker>,
}

impl Sink for Intake<'_> {}

impl Write for Intake<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(checker) = &mut self.checker {
            checker.update(bytes);
        }
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
