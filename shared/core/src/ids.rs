//! The names of things.

use serde::{Deserialize, Serialize};
use std::fmt;
use utoipa::ToSchema;

macro_rules! numbered_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

numbered_id!(
    /// A job of one coordinator. A number is never used twice.
    JobId
);
numbered_id!(
    /// A task within its job, numbered by the job's bag.
    TaskId
);
numbered_id!(
    /// Someone who has joined the grid, in any role.
    MemberId
);
numbered_id!(
    /// Something that runs tasks.
    WorkerId
);

impl From<MemberId> for WorkerId {
    fn from(member: MemberId) -> Self {
        Self(member.0)
    }
}

/// A BLAKE3 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

impl From<blake3::Hash> for Hash {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.16}", blake3::Hash::from(self.0).to_hex().as_str())
    }
}

/// The name of a block's content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockId(pub Hash);

impl BlockId {
    /// The hash of the sections' hashes, so that one section can be checked without the others.
    pub fn of_sections(sections: &[Hash]) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key("gleaner block");
        for section in sections {
            hasher.update(&section.0);
        }
        Self(hasher.finalize().into())
    }

    /// A name for a block that never leaves its process, and so is never hashed.
    pub fn in_process(number: u64) -> Self {
        let mut bytes = [0; 32];
        bytes[..8].copy_from_slice(&number.to_be_bytes());
        Self(Hash(bytes))
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.0)
    }
}
