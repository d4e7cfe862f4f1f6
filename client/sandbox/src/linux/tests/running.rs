use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;
use crate::linux::tree;

#[test]
fn streams_and_endings_are_reported() {
    confined_and_not(|mut rig| {
        let outcome = rig.run("cat; echo out > /dev/stdout; echo err > /dev/stderr; exit 3");
        assert_eq!((&*outcome.stdout, &*outcome.stderr), ("out\n", "err\n"));
        assert_eq!(outcome.ending, Ending::Exited(3));
        assert_eq!(rig.succeeds("head -c 1000000 /dev/zero").len(), 1_000_000);
        rig.ends("kill -PIPE $$", Ending::Signalled(libc::SIGPIPE));
        rig.stdin = File::open(rig.root.path().join("secret")).ok();
        assert_eq!(rig.succeeds("cat; cat /dev/stdin"), "secretsecret");
    });
}

#[test]
fn a_program_that_cannot_start_names_the_cause() {
    confined_and_not(|mut rig| {
        let ending = rig.launch("/usr/no-such-program", "", &mut |_| Ok(())).unwrap();
        assert!(matches!(ending, Ending::NotStarted(cause) if cause.contains("No such file")));
        assert!(matches!(rig.run("\0").ending, Ending::NotStarted(_)));
        rig.succeeds("true");
    });
}

#[test]
fn the_tree_ends_with_its_main_process() {
    confined_and_not(|mut rig| {
        let script = "mkfifo up; (setsid sh -c 'echo > up; exec sleep 60' &); read line < up";
        rig.ends(script, Ending::Exited(0));
    });
}

#[test]
fn a_failing_observer_ends_the_tree() {
    confined_and_not(|mut rig| {
        let result = rig.launch("/bin/sh", "setsid sleep 60 & sleep 60", &mut |event| {
            assert!(matches!(event, Event::Tick));
            Err(io::Error::other("cancelled"))
        });
        assert_eq!(result.unwrap_err().to_string(), "cancelled");
        assert_eq!(tree::descendants(), [0; 0]);
    });
}

#[test]
fn nothing_runs_after_end_all_tasks() {
    in_helper(|| {
        let mut rig = Rig::new(Launcher::confined(&Openings::default()).unwrap());
        let up = rig.folder.join("up");
        thread::spawn(move || {
            wait_until(|| up.exists());
            crate::end_all_tasks();
        });
        rig.ends("setsid sh -c ': > up; sleep 60' & sleep 60", Ending::Signalled(libc::SIGKILL));
        assert!(rig.launch("/bin/sh", "true", &mut |_| Ok(())).is_err());
    });
}

#[test]
fn the_main_process_dies_with_its_runner() {
    if env::var_os(IN_HELPER).is_some() {
        let mut rig = Rig::new(Launcher::confined(&Openings::default()).unwrap());
        let _ = rig.launch("/bin/sh", "echo $$; exec sleep 60", &mut |event| match event {
            Event::Stdout(pid) => io::Write::write_all(&mut io::stderr(), pid),
            _ => Ok(()),
        });
        return;
    }
    let scratch = tempfile::tempdir().unwrap();
    let mut runner = helper();
    runner.env("TMPDIR", scratch.path()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut runner = runner.spawn().unwrap();
    let line = BufReader::new(runner.stderr.take().unwrap()).lines().next();
    runner.kill().unwrap();
    runner.wait().unwrap();
    let pid = line.unwrap().unwrap().parse().unwrap();
    wait_until(|| tree::status_field(pid, "VmRSS:").is_none());
}

#[test]
fn the_self_test_passes_only_in_a_sandbox() {
    in_helper(|| {
        let scratch = tempfile::tempdir().unwrap();
        Launcher::confined(&Openings::default()).unwrap().self_test(scratch.path()).unwrap();
        let error = Launcher::unconfined().unwrap().self_test(scratch.path()).unwrap_err();
        assert!(error.to_string().contains("can read a file outside"), "{error}");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
    });
}

#[test]
fn ordinary_tools_work_in_the_tasks_folder() {
    confined(|mut rig| {
        let script = "set -e; echo 'echo hi' > a; chmod 4750 a; ./a; touch -d @1000 a; cp -p a b
            mkdir d; mv b d; ln -s d l; touch -h l; tar cf t d l; rm -r d l; tar xf t
            stat -c '%a %Y' d/b; sleep 60 & renice 5 $! > /dev/null; kill $!";
        assert_eq!(rig.succeeds(script), "hi\n750 1000\n");
        rig.succeeds(&perl("socketpair(A, B, AF_UNIX, SOCK_STREAM, 0)"));
    });
}

#[test]
fn a_compiled_program_has_semaphores_of_its_own() {
    const SOURCE: &str = r#"
        #include <fcntl.h>
        #include <semaphore.h>
        #include <unistd.h>
        int main(void) {
            sem_t *made = sem_open("/gleaner-test", O_CREAT | O_EXCL, 0600, 0);
            if (made == SEM_FAILED) return 1;
            if (fork() == 0) return sem_close(made) || sem_post(sem_open("/gleaner-test", 0));
            return sem_wait(made);
        }"#;
    confined(|mut rig| {
        fs::write(rig.folder.join("a.c"), SOURCE).unwrap();
        rig.succeeds("cc -pthread a.c && ./a.out && ! ./a.out");
        rig.succeeds("./a.out");
        assert!(!Path::new("/dev/shm/sem.gleaner-test").exists());
    });
}
