//! What holds on any machine, with or without a desktop.
#![cfg(any(target_os = "linux", windows))]

use gleaner_desktop::{KeepAwake, PresenceProbe, WakeTimer, facts, hardware_id, has_login, time_asleep};
use std::io::ErrorKind;
use std::time::{Duration, Instant};

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<(KeepAwake, WakeTimer, PresenceProbe)>();
};

#[test]
fn work_adds_to_the_busy_time_no_faster_than_the_clock_allows() {
    let start = Instant::now();
    let before = facts().busy_time;
    while facts().busy_time < before + Duration::from_millis(200) {
        assert!(start.elapsed() < Duration::from_secs(30));
    }
    assert!(facts().busy_time - before < start.elapsed() * 4096);
    assert!(facts().available_memory_bytes > 1 << 20);
}

#[test]
fn nobody_sits_at_a_seat_that_does_not_exist() {
    assert_ne!(has_login("no seat"), Some(true));
}

#[test]
fn a_waking_pc_gathers_no_sleep_and_keeps_its_identity() {
    let (asleep, id, start) = (time_asleep(), hardware_id(), Instant::now());
    while start.elapsed() < Duration::from_millis(300) {
        assert_eq!(hardware_id(), id);
    }
    assert!(time_asleep().abs_diff(asleep) < Duration::from_millis(100));
}

#[test]
fn a_wake_timer_is_set_or_says_what_it_lacks() {
    match WakeTimer::set(Duration::from_secs(3600)) {
        Ok(_) => assert_eq!(WakeTimer::set(Duration::MAX).err().unwrap().kind(), ErrorKind::InvalidInput),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            assert!(error.to_string().contains("CAP_WAKE_ALARM"))
        }
        Err(error) => assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}"),
    }
}

#[cfg(windows)]
#[test]
fn windows_lists_logins_and_tells_idle_time() {
    use gleaner_channel::Presence;

    for login in facts().logins.unwrap() {
        assert_ne!(login.seat, "0");
        assert!(!login.user_name.contains('\0'));
        assert_eq!(has_login(&login.seat), Some(true));
    }
    let mut probe = PresenceProbe::new();
    assert!((0..200).any(|_| !matches!(probe.read(), Presence::Unknown(_))));
    // Wine has no power requests.
    assert!(KeepAwake::start().err().is_none_or(|error| error.kind() == ErrorKind::Unsupported));
}
