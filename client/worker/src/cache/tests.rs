use super::*;
use std::fs;

const JOB: JobId = JobId(1);

async fn add(cache: &Cache, number: u64) -> Piece {
    let content = vec![number as u8; 4096];
    let room = cache.reserve(JOB, 4096).await.unwrap();
    let file = room.new_file(4096).unwrap();
    fs::write(file.path(), &content).unwrap();
    let piece = Piece { block: BlockId::in_process(number), section: 0, bytes: 4096 };
    room.keep(piece, Copy { file, range: 0..4096, hash: Hash::of(&content) });
    piece
}

fn cache_of_three() -> (tempfile::TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::open(folder.path().join("cache"), 3 * 4096).unwrap();
    cache.admit(JOB);
    (folder, cache)
}

#[tokio::test]
async fn the_oldest_copies_make_way_and_an_ended_job_leaves_nothing() {
    let (_folder, cache) = cache_of_three();
    let mut pieces = Vec::new();
    for number in 0..5 {
        pieces.push(add(&cache, number).await);
        assert!(cache.folder.read_dir().unwrap().count() <= 3);
    }
    let room = cache.reserve(JOB, 0).await.unwrap();
    assert_eq!(
        pieces.iter().map(|piece| room.find(piece).is_some()).collect::<Vec<_>>(),
        [false, false, true, true, true]
    );
    assert!(cache.reserve(JobId(2), 0).await.unwrap().find(&pieces[4]).is_none());
    assert!(cache.reserve(JOB, 4 * 4096).await.is_err());
    cache.erase(JOB);
    add(&cache, 9).await;
    cache.delete_spares();
    assert_eq!(cache.folder.read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn two_grids_caches_share_one_quota_and_no_copy() {
    let (_folder, first) = cache_of_three();
    let second = first.beside().unwrap();
    second.admit(JOB);
    for number in 0..3 {
        let piece = add(&first, number).await;
        assert!(second.reserve(JOB, 0).await.unwrap().find(&piece).is_none());
    }
    add(&second, 7).await;
    assert_eq!([&first, &second].map(|cache| cache.folder.read_dir().unwrap().count()), [2, 1]);
    second.erase(JOB);
    assert_eq!(first.idle.lock().bytes, 2 * 4096);
    let _room = first.reserve(JOB, 2 * 4096).await.unwrap();
    assert_eq!(second.usable_bytes(), 4096);
}

#[tokio::test]
async fn a_damaged_copy_is_not_used() {
    let (_folder, cache) = cache_of_three();
    let piece = add(&cache, 1).await;
    fs::write(cache.folder.join("0"), [2; 4096]).unwrap();
    assert!(cache.reserve(JOB, 0).await.unwrap().find(&piece).is_none());
    assert_eq!(cache.idle.lock().bytes, 0);
}
