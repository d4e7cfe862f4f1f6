use std::os::unix::fs::MetadataExt;

use super::*;
use crate::{empty_folder, open_settled};

#[test]
fn a_folder_is_emptied_whatever_a_task_left() {
    in_helper(|| {
        let mut rig = Rig::new(Launcher::confined(&Openings::default()).unwrap());
        rig.succeeds(&perl("!grep { !(mkdir(\"deep-1\") && chdir(\"deep-1\")) } 1..1000"));
        rig.succeeds("mkdir -p a/b; touch a/b/c $(seq 300); ln -s .. up; chmod 0 a/b a .");
        empty_folder(&rig.folder).unwrap();
        assert_eq!(fs::read_dir(&rig.folder).unwrap().count(), 0);
        assert_eq!(fs::metadata(&rig.folder).unwrap().mode() & 0o7777, 0o700);
        rig.succeeds("ln -s .. up");
        assert!(empty_folder(&rig.folder.join("up")).is_err());
        assert!(rig.root.path().join("secret").exists());
    });
}

#[test]
fn a_folder_is_emptied_while_others_remove_parts_of_it() {
    let top = tempfile::tempdir().unwrap();
    for _ in 0..20 {
        for number in 0..40 {
            fs::create_dir_all(top.path().join(format!("{number}/a/b"))).unwrap();
            fs::write(top.path().join(format!("file-{number}")), "").unwrap();
        }
        std::thread::scope(|scope| {
            scope.spawn(|| empty_folder(top.path()).unwrap());
            empty_folder(top.path()).unwrap();
        });
        assert_eq!(fs::read_dir(top.path()).unwrap().count(), 0);
    }
}

#[test]
fn only_a_settled_regular_file_opens() {
    in_helper(|| {
        let mut rig = Rig::new(Launcher::unconfined().unwrap());
        rig.succeeds("echo old > file; ln -s file link; mkfifo fifo");
        for name in ["link", "fifo", "missing", "."] {
            assert!(open_settled(&rig.folder.join(name)).is_none(), "{name}");
        }
        let path = rig.folder.join("file");
        let writing = File::options().append(true).open(&path).unwrap();
        assert!(open_settled(&path).is_none());
        drop(writing);

        let settled = open_settled(&path).unwrap();
        let inode = format!(":{} ", settled.metadata().unwrap().ino());
        let writer = thread::spawn(move || fs::write(path, "new"));
        let is_breaking = |line: &str| line.contains("BREAKING") && line.contains(&inode);
        wait_until(|| fs::read_to_string("/proc/locks").unwrap().lines().any(is_breaking));
        assert_eq!(io::read_to_string(settled).unwrap(), "old\n");
        writer.join().unwrap().unwrap();
    });
}
