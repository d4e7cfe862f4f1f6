//! `doctor` in offices with faults, in namespaces that each test makes for itself.
//! It needs what the `tunnel` tests need.

use gleaner_tests::{Desk, Diagnosis, Grid, Process, isolate, start_proxy, wait_until};

/// The rule for local addresses comes first unless it is moved.
const ALLOW_RULES: &str = "ip rule add pref 9 lookup local; ip rule del pref 0";
/// No resolver is asked, and the machine's settings are the test's.
const OWN_ETC: &str =
    "mkdir -p etc/gleaner; cp /etc/passwd /etc/group /etc/ld.so.cache etc; cp -a /etc/alternatives etc
    echo 'hosts: files' > etc/nsswitch.conf; echo 127.0.0.2 grid.test > etc/hosts; mount --bind etc /etc";
const NO_PROXY: &str = "env -u NO_PROXY -u no_proxy -u HTTPS_PROXY -u https_proxy -u ALL_PROXY -u all_proxy";

fn office(setup: &str) -> (Grid, Process) {
    let mut desk = Desk::default();
    let namespaces = isolate(&mut desk, &format!("{ALLOW_RULES}; {OWN_ETC}; {setup}"));
    desk.launcher.extend(NO_PROXY.split(' ').map(String::from));
    (Grid::start_at(desk, "--local-cores 0 --no-web", 0), namespaces)
}

/// Its programs run in a mount namespace of their own, after this script and under this command.
fn desk_in(grid: &Grid, script: &str, wrapper: &str) -> Desk {
    let mut desk = Desk::default();
    desk.launcher = grid.admin.launcher.clone();
    desk.launcher.extend(
        ["unshare", "--mount", "sh", "-ec", &format!("{script}; exec {wrapper} \"$@\""), "sh"].map(String::from),
    );
    desk
}

#[test]
fn names_and_each_blocked_protocol_are_found() {
    let (grid, _namespaces) = office("true");
    let invite = grid.invite("--role submitter --address nowhere.test --address grid.test");
    let examine = |invite: &str| Diagnosis::of(&grid.admin, &format!("gleaner doctor {invite}"));
    examine(&invite).is_sound().finds("lookup", "warning", "nowhere.test").finds("lookup", "ok", "is at 127.0.0.2");
    examine(&invite.replace("grid.test", "gird.test"))
        .finds("lookup", "fault", "does not resolve")
        .finds("proxy", "warning", "no proxy");

    grid.admin.shell("ip rule add pref 1 ipproto 6 blackhole");
    examine("").is_sound().finds("udp", "ok", "answers").finds("tcp", "warning", "open the port for TCP");
    grid.admin.shell("ip rule add pref 2 ipproto 17 blackhole");
    examine("").finds("udp", "fault", "no answer").finds("tcp", "fault", "no answer");
    grid.admin.shell("ip rule del pref 1");
    examine("").is_sound().finds("udp", "warning", "open the port for UDP").finds("tcp", "ok", "answers");
}

#[test]
fn udp_that_passes_only_a_handshake_is_found() {
    let (grid, _namespaces) = office("ip link set lo mtu 1500");
    grid.admin.shell("tc qdisc add dev lo root tbf rate 100kbit burst 64k latency 50ms");
    Diagnosis::of(&grid.admin, "gleaner doctor").finds("udp", "warning", "chokes UDP");
}

#[test]
fn a_proxy_that_refuses_or_inspects_is_found() {
    let (grid, _namespaces) = office("true");
    let invite = grid.invite("--address grid.test --address inside.test");
    let port = invite.split([':', ',']).nth(2).unwrap();
    // For the proxy, one name leads to a TLS server with another authority, as an inspecting one has.
    let inspector =
        grid.admin.start(&format!("gleaner serve --data other --listen 127.0.0.4:{port} --local-cores 0 --no-web"));
    inspector.wait_for_message("listening on");
    let _proxy = start_proxy(&grid.admin, "127.0.0.4 grid.test\n127.0.0.2 inside.test\n");

    let examine = |proxy: &str, invite: &str| {
        Diagnosis::of(
            &desk_in(&grid, &format!("export HTTPS_PROXY={proxy}"), ""),
            &format!("gleaner-client doctor {invite}"),
        )
    };
    examine("http://ann:opensesame@127.0.0.3:3128", &invite)
        .is_sound()
        .finds("proxy", "ok", &format!("inside.test:{port}: the coordinator answers through 127.0.0.3:3128"))
        .finds("proxy", "warning", "a firewall or proxy inspects TLS; exempt");
    let only_inside = invite.replace("grid.test", "inside.test");
    examine("http://127.0.0.3:3128", &only_inside).finds("proxy", "fault", "wants a login");
    examine("http://127.0.0.3:1", &only_inside).finds("proxy", "fault", "does not answer");
}

#[test]
fn a_service_is_examined_by_a_user_who_cannot_read_its_credentials() {
    let (grid, _namespaces) =
        office("mount -t tmpfs none /run; mount -t tmpfs none /var/lib; mkdir /run/gleaner-client");
    let service = desk_in(&grid, "mount --bind /bin/false /bin/sh", "");
    // Without capabilities, and with a closed folder in place of the service's.
    let hide = "unset GLEANER_HOME; export HOME=/run XDG_DATA_HOME=/run; mount -t tmpfs -o mode=0 none /var/lib/gleaner-client";
    let user = desk_in(&grid, hide, "setpriv --bounding-set -all");
    let examine = || Diagnosis::of(&user, "gleaner-client doctor");
    service.run(&format!("gleaner-client service prepare {}", grid.invite("--name desk"))).succeeds();
    examine().finds("client", "fault", "systemctl start").finds("credentials", "warning", "only the service");

    let _service = service.start("gleaner-client service run");
    grid.wait_for_worker("desk", |state| state != "offline");
    wait_until("it listens", || Some(examine()).filter(|it| it.has("client", "ok", "the service")))
        .finds("membership", "ok", "desk")
        .finds("sandbox", "fault", "its sandbox does not work");
    grid.admin.write("etc/gleaner/client.toml", "proxy = 'socks5://127.0.0.3:1'");
    examine().finds("settings", "fault", "a proxy must have the form");
}

#[test]
fn a_full_disk_is_found_beside_a_coordinator_that_others_can_reach() {
    let mut desk = Desk::default();
    let _namespaces =
        isolate(&mut desk, "ip addr add 10.9.0.1/32 dev lo; mkdir grid; mount -t tmpfs -o size=2g none grid");
    desk.launcher.extend(NO_PROXY.split(' ').map(String::from));
    let coordinator = desk.start("gleaner serve --data grid --listen 10.9.0.1:7390 --local-cores 0 --no-web");
    coordinator.wait_for_message("listening on");
    let examine = || Diagnosis::of(&desk, "gleaner doctor --data grid");
    examine().is_sound().finds("listening", "ok", "10.9.0.1:7390").finds("disk", "ok", "free");
    desk.shell("mount -o remount,size=48m grid; cat /dev/zero > grid/filler || true");
    examine().finds("disk", "fault", "it is full").finds("udp", "ok", "answers");
}
