//! What every Gleaner program needs: ids, tasks, blocks and the bytes behind them.

mod block;
mod buffer;
mod codec;
mod data;
mod encoded;
mod exit;
mod file;
mod ids;
mod job;
mod lease;
pub mod machine;
mod names;
mod needs;
mod pager;
mod program;
mod release;
mod sink;
mod text;
mod timing;
pub mod units;
#[cfg(windows)]
pub mod windows;

pub use block::{Block, Part, Piece};
pub use buffer::Buffer;
pub use codec::{Codec, Encoder};
pub use data::{Data, Location, Storage};
pub use encoded::{Encoded, decode, encode, encode_behind_length, parse_code, read_behind_length, show_code};
pub use exit::{BadInput, exit_status};
pub use file::{
    FileOnDemand, Stamp, create_file, create_private_folder, create_with_room, is_executable, lock_folder,
    private_temporary_folder, reserve_room, sync_folder, wait_for_folder, write_private_file,
};
pub use ids::{BlockId, Hash, JobId, MemberId, TaskId, WorkerId};
pub use job::{JobState, JobStatus, Sequence, TaskCounts, TaskReport};
pub use lease::{Answer, Counters, Failure, Lease, Outcome, OutputUse, TaskInput, Ticket, Work};
pub use names::{holdable_name, program_file, program_folders};
pub use needs::{Capacity, Needs, Rules, Share, is_platform, plain_label};
pub use pager::{Loan, PageWriter, Pager, Urgency};
pub use program::{Firing, Mount, Origin, Program, Stdin};
pub use release::{ReleaseKey, ReleaseName};
pub use sink::Sink;
pub use text::without_controls;
pub use timing::{AttemptState, CoreNumbers, Stopwatch, TakenCores, Timing};
