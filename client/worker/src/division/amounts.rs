//! Sums of cores, memory and GPUs.

use gleaner_core::Share;

pub fn fits(share: Share, room: Share) -> bool {
    share.cores <= room.cores && share.memory_bytes <= room.memory_bytes && share.gpus <= room.gpus
}

pub fn times_fitting(share: Share, room: Share) -> u64 {
    let amounts = |it: Share| [it.cores.into(), it.memory_bytes, it.gpus.into()];
    amounts(room)
        .into_iter()
        .zip(amounts(share))
        .filter_map(|(room, each)| room.checked_div(each))
        .fold(u64::MAX, Ord::min)
}

pub fn plus(first: Share, second: Share) -> Share {
    Share {
        cores: first.cores.saturating_add(second.cores),
        memory_bytes: first.memory_bytes.saturating_add(second.memory_bytes),
        gpus: first.gpus.saturating_add(second.gpus),
    }
}

pub fn less(room: Share, share: Share) -> Share {
    Share {
        cores: room.cores.saturating_sub(share.cores),
        memory_bytes: room.memory_bytes.saturating_sub(share.memory_bytes),
        gpus: room.gpus.saturating_sub(share.gpus),
    }
}
