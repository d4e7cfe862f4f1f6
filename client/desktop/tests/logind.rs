//! Against the real logind and polkit that `tests/rigs/senses` starts, with the sessions that it lists.
#![cfg(all(feature = "rig", target_os = "linux"))]

use gleaner_desktop::{KeepAwake, Login, PresenceProbe, facts, has_login};
use rustix::process::{Pid, Signal, kill_process};
use std::process::Command;
use std::time::{Duration, Instant};

fn wait_until(mut holds: impl FnMut() -> bool) {
    // Sooner than logins are listed again without a signal.
    let deadline = Instant::now() + Duration::from_secs(15);
    while !holds() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn busctl(verb: &str, path: &str, rest: &str) -> String {
    let object = ["org.freedesktop.login1", &format!("/org/freedesktop/login1{path}")];
    let output = Command::new("busctl").arg(verb).args(object).args(rest.split(' ')).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn logins() -> Vec<Login> {
    wait_until(|| has_login("1").is_some());
    let mut logins = facts().logins.unwrap();
    logins.sort_by(|a, b| a.seat.cmp(&b.seat));
    logins
}

#[test]
fn service_sees_people_and_nothing_else() {
    let logins = logins();
    let seen =
        logins.iter().map(|login| (&*login.seat, &*login.user_name, login.idle.map(|idle| idle.as_secs() / 3600)));
    assert_eq!(seen.collect::<Vec<_>>(), [("1", "daemon", None), ("2", "bin", Some(2))]);
    assert_eq!((has_login("2"), has_login("3")), (Some(true), Some(false)));
}

#[test]
fn service_holds_off_sleep_alone_until_it_lets_go() {
    let held = || busctl("get-property", "", "org.freedesktop.login1.Manager BlockInhibited");
    let awake = KeepAwake::start().unwrap();
    assert_eq!(held(), r#"s "sleep""#);
    drop(awake);
    wait_until(|| held() == r#"s """#);
}

#[test]
fn stranger_is_told_what_polkit_must_allow() {
    let error = KeepAwake::start().err().unwrap().to_string();
    assert!(error.contains("inhibit-block-sleep") && error.contains("AccessDenied"), "{error}");
}

#[test]
fn root_locks_a_screen_and_it_shows() {
    for is_locked in [false, true, false] {
        busctl("call", "/session/desk", &format!("org.freedesktop.login1.Session SetLockedHint b {is_locked}"));
        wait_until(|| logins()[0].is_away == is_locked);
    }
}

#[test]
fn root_inhibits_idleness_and_it_shows_but_keeping_awake_does_not() {
    let is_watching = |probe: &mut PresenceProbe| probe.read() == gleaner_channel::Presence::Watching;
    let (mut probe, _awake) = (PresenceProbe::new(), KeepAwake::start().unwrap());
    let mut player = Command::new("systemd-inhibit");
    let mut player = player.args(["--what=idle", "cat"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    wait_until(|| is_watching(&mut probe));
    player.wait().unwrap();
    wait_until(|| !is_watching(&mut probe));
}

#[test]
fn root_stops_logind_and_logins_are_unknown_until_it_goes_on() {
    let logind = Pid::from_raw(std::env::var("LOGIND_PID").unwrap().parse().unwrap()).unwrap();
    let before = logins().len();
    // Its signal makes the next reading ask logind.
    let _awake = KeepAwake::start().unwrap();
    kill_process(logind, Signal::STOP).unwrap();
    wait_until(|| facts().logins.is_none());
    kill_process(logind, Signal::CONT).unwrap();
    assert_eq!(logins().len(), before);
}
