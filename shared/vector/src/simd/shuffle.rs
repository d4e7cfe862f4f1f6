//! Lane orders, worked out at compile time for any vector width.

use super::lanes::LANES_MAX;

/// The source of each lane of a result. The second vector's lanes are numbered after the first's.
pub type Shuffle = [u8; LANES_MAX];

macro_rules! shuffle_from {
    (|$lane:ident| $source:expr) => {{
        let mut shuffle = [0; LANES_MAX];
        let mut $lane = 0;
        while $lane < LANES_MAX {
            shuffle[$lane] = $source as u8;
            $lane += 1;
        }
        shuffle
    }};
}

/// Reverses each group of lanes of the first vector.
pub const fn reverse(group: usize) -> Shuffle {
    shuffle_from!(|lane| lane ^ (group - 1))
}

/// Takes the even (`half` 0) or odd (`half` 1) blocks of `width` lanes, from each vector in turn.
pub const fn transpose(lanes: usize, width: usize, half: usize) -> Shuffle {
    shuffle_from!(|lane| (lane & !width) + half * width + lane / width % 2 * lanes)
}

/// Interleaves one half of each group of lanes of the two vectors.
pub const fn zip(lanes: usize, group: usize, half: usize) -> Shuffle {
    shuffle_from!(|lane| lane / group * group + half * group / 2 + lane % group / 2 + lane % 2 * lanes)
}

/// Takes the even (`half` 0) or odd (`half` 1) lanes of the first vector and then those of the second.
pub const fn unzip(half: usize) -> Shuffle {
    shuffle_from!(|lane| 2 * lane + half)
}

/// Lists the lanes whose bit is set in `chosen`, and then the others.
pub const fn pack(chosen: usize) -> Shuffle {
    let mut shuffle = [0; LANES_MAX];
    let (mut next_chosen, mut next_other) = (0, chosen.count_ones() as usize);
    let mut lane = 0;
    while lane < LANES_MAX {
        let next = if chosen >> lane & 1 == 1 { &mut next_chosen } else { &mut next_other };
        shuffle[*next] = lane as u8;
        *next += 1;
        lane += 1;
    }
    shuffle
}
