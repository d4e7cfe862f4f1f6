use super::generation::INLINE_BYTES_MAX;
use super::*;
use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

const TABLE: Table = Table::Blocks;

fn contents(records: &Records) -> BTreeMap<u64, Vec<u8>> {
    records.load(TABLE).unwrap().into_iter().collect()
}

/// As a kill leaves them. sled lets go of its own lock only some time after it is dropped.
fn copy_files(from: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in walkdir::WalkDir::new(from).min_depth(1).into_iter().flatten() {
        let target = copy.path().join(entry.path().strip_prefix(from).unwrap());
        if entry.path().is_dir() { fs::create_dir(target) } else { fs::copy(entry.path(), target).map(drop) }.unwrap();
    }
    copy
}

#[test]
fn values_of_any_size_grow_shrink_and_go_without_an_unsynced_blob() {
    let folder = tempfile::tempdir().unwrap();
    let (records, mut expected) = (Records::open(folder.path()).unwrap(), BTreeMap::new());
    let sizes = [0, 1, INLINE_BYTES_MAX - 2, INLINE_BYTES_MAX - 1, 1_000_000, 2 * INLINE_BYTES_MAX, 5];
    for (round, size) in sizes.into_iter().enumerate() {
        let (kept, dropped, value) = ([1u64, 129][round % 2], 300 + round as u64, vec![round as u8; size]);
        records.commit(vec![TABLE.put(&kept, &value), TABLE.put(&dropped, &value), TABLE.delete(&dropped)]).unwrap();
        expected.insert(kept, value);
        assert!(contents(&Records::open(copy_files(folder.path()).path()).unwrap()) == expected);
        assert_eq!(folder.path().join("0/blobs").read_dir().unwrap().count(), 0);
    }
    records.commit(vec![TABLE.delete(&1u64), TABLE.delete(&129u64)]).unwrap();
    assert_eq!(records.head.lock().summary.live_bytes, 0);
}

#[test]
fn copies_and_compaction_amid_commits_hold_one_moment_and_lose_nothing() {
    let (folder, is_done) = (tempfile::tempdir().unwrap(), AtomicBool::new(false));
    let records = Records::open(folder.path()).unwrap();
    records.commit((1..5000u64).map(|key| TABLE.put(&key, &vec![1u8; 20])).collect()).unwrap();
    let waste = || Change::Put { key: vec![b'w'], value: vec![0; 20 << 20] };
    for change in [waste(), waste(), Change::Delete { prefix: vec![b'w'] }] {
        records.commit(vec![change]).unwrap();
    }
    // The first key and the last always agree, and there is one key for the latest round.
    let commit = |round: u64| {
        let value = encode(&round).repeat(1500);
        let moved = [TABLE.delete(&(9999 + round)), TABLE.put(&(10_000 + round), &value)];
        records.commit([TABLE.put(&0u64, &value), TABLE.put(&u64::MAX, &value)].into_iter().chain(moved).collect())
    };
    let round_of = |records: &Records| {
        let all = contents(records);
        let round: u64 = decode(&all[&0]).unwrap();
        assert!(all.len() == 5002 && all[&0] == all[&u64::MAX] && all[&0] == all[&(10_000 + round)]);
        round
    };
    commit(0).unwrap();
    let copy = tempfile::tempdir().unwrap();
    let (last, copied, sizes) = std::thread::scope(|scope| {
        let rounds = (1..).take_while(|_| !is_done.load(Ordering::Relaxed));
        let writer = scope.spawn(|| rounds.inspect(|round| commit(*round).unwrap()).last());
        let (copied, sizes) = (records.copy_to(copy.path()), records.compact_if_wasteful());
        is_done.store(true, Ordering::Relaxed);
        (writer.join().unwrap().unwrap_or(0), copied, sizes)
    });
    let (before, after) = copied.and(sizes).unwrap().unwrap();
    assert!(after < before / 4 && records.compact_if_wasteful().unwrap().is_none(), "{before} became {after}");
    assert!(round_of(&Records::open(copy_files(copy.path()).path()).unwrap()) <= last);

    // A kill leaves a generation that is half made, or one that is half removed.
    let killed = copy_files(folder.path());
    for name in ["0/witness", "2/db"] {
        gleaner_core::write_private_file(&killed.path().join(name), b"half").unwrap();
    }
    assert_eq!(round_of(&Records::open(killed.path()).unwrap()), last);
    assert_eq!(killed.path().read_dir().unwrap().count(), 1);
}

#[test]
fn no_flipped_bit_loses_a_record_in_silence() {
    let folder = tempfile::tempdir().unwrap();
    let records = Records::open(folder.path()).unwrap();
    for round in 0..40u64 {
        let put = |key: u64| TABLE.put(&(round * 10 + key), &vec![round as u8; if key == 0 { 3000 } else { 1500 }]);
        records.commit((0..10).map(put).collect()).unwrap();
    }
    let (expected, mut noticed) = (contents(&records), 0);
    for (name, flips) in [("0/db", 24), ("0/values", 2), ("0/witness", 2)] {
        for flip in 0..flips {
            let copy = copy_files(folder.path());
            let mut bytes = fs::read(copy.path().join(name)).unwrap();
            let place = bytes.len() * (2 * flip + 1) / (2 * flips);
            bytes[place] ^= 1 << (flip % 8);
            fs::write(copy.path().join(name), bytes).unwrap();
            match Records::open(copy.path()).and_then(|records| records.load::<u64, Vec<u8>>(TABLE)) {
                Ok(found) => assert!(BTreeMap::from_iter(found) == expected, "byte {place} of {name}"),
                Err(error) => {
                    println!("byte {place} of {name}: {error:#}");
                    noticed += 1;
                }
            }
        }
    }
    assert!(noticed > 2);
}

/// `GLEANER_TEST_TASKS=1000000` and `--nocapture` give the figures for a large job.
#[test]
fn a_forgotten_job_leaves_little_on_the_disk() {
    let tasks: u64 = std::env::var("GLEANER_TEST_TASKS").map_or(200_000, |tasks| tasks.parse().unwrap());
    let (folder, start) = (tempfile::tempdir().unwrap(), std::time::Instant::now());
    let records = Records::open(folder.path()).unwrap();
    for batch in 0..tasks / 1000 {
        let key = [&b"j"[..], &batch.to_be_bytes()].concat();
        records.commit(vec![Change::Put { key, value: vec![batch as u8; 200_000] }, TABLE.put(&0u64, &batch)]).unwrap();
    }
    let committed = start.elapsed();
    assert_eq!(records.load_raw(b'j').unwrap().len() as u64, tasks / 1000);
    println!("committed in {committed:?}, and loaded in {:?}", start.elapsed() - committed);
    assert!(records.compact_if_wasteful().unwrap().is_none());
    records.commit(vec![Change::Delete { prefix: vec![b'j'] }]).unwrap();
    let (before, after) = records.compact_if_wasteful().unwrap().unwrap();
    println!("{before} bytes became {after}");
    assert!(after < 1 << 20 && records.load::<u64, u64>(TABLE).unwrap() == [(0, tasks / 1000 - 1)]);
}
