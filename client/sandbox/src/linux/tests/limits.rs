use super::*;

const MIB: u64 = 1 << 20;

#[test]
fn time_is_capped() {
    confined_and_not(|mut rig| {
        rig.limits.time = Some(Duration::from_millis(20));
        rig.ends("setsid sleep 60 & sleep 60", Ending::TimedOut);
    });
}

#[test]
fn output_is_capped() {
    confined_and_not(|mut rig| {
        rig.limits.output_bytes = Some(4);
        assert_eq!(rig.succeeds("printf 1234"), "1234");
        rig.ends("printf 123; printf 45 >&2", Ending::OverOutput);
        let outcome = rig.run("yes");
        assert_eq!((outcome.ending, &*outcome.stdout), (Ending::OverOutput, "y\ny\n"));
    });
}

#[test]
fn memory_is_capped_over_the_whole_tree() {
    confined_and_not(|mut rig| {
        rig.limits.memory_bytes = Some(32 * MIB);
        let fill = |mib| format!("dd if=/dev/zero bs={mib}M count=1");
        rig.ends(&format!("{} of=/dev/null", fill(36)), Ending::OverMemory);
        rig.ends(&format!("{0} | sleep 60 & {0} | sleep 60", fill(20)), Ending::OverMemory);
        let sharing = "vec($a, 12e6, 8) = 1, fork, fork, select(undef, undef, undef, 0.12), 1";
        rig.ends(&perl(sharing), Ending::Exited(0));
    });
}

#[test]
fn disk_is_capped() {
    confined_and_not(|mut rig| {
        rig.limits.disk_bytes = Some(MIB);
        let fill = "head -c 700000 /dev/zero";
        rig.ends(&format!("{fill} > a; ln a b"), Ending::Exited(0));
        rig.ends("head -c 9000000 /dev/zero > a; true", Ending::OverDisk);
        rig.ends(&format!("mkdir d; {fill} > a; {fill} > d/b; chmod 400 d"), Ending::OverDisk);
        let hidden = format!("exec 3> a 4> b; rm a b; {fill} >&3; {fill} >&4; sleep 60");
        rig.ends(&hidden, Ending::OverDisk);
    });
}

#[test]
fn processes_are_capped() {
    confined_and_not(|mut rig| {
        rig.limits.processes = Some(8);
        rig.ends("for i in $(seq 40); do /bin/true; done", Ending::Exited(0));
        rig.ends("for i in $(seq 9); do sleep 60 & done", Ending::OverProcesses);
        rig.ends("for i in $(seq 300); do setsid sleep 60 & done; wait", Ending::OverProcesses);
    });
}
