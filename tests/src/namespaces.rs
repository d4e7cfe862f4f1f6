//! Namespaces that a test makes for itself.

use crate::{Desk, Process, wait_until};
use std::process::Command;

/// The rule for local addresses comes first unless it is moved.
pub const BLOCK_UDP: &str =
    "ip rule add pref 9 lookup local; ip rule del pref 0; ip rule add pref 1 ipproto udp blackhole";

/// Runs `setup` in new user, mount and network namespaces, in which the desk's programs then run.
pub fn isolate(desk: &mut Desk, setup: &str) -> Process {
    let mut holder = Command::new("unshare");
    let script = format!("ip link set lo up; {setup}; echo ready >&2; exec cat");
    holder.args(["--map-root-user", "--mount", "--net", "sh", "-ec", &script]).current_dir(desk.path(""));
    let holder = Process::start(holder);
    holder.wait_for_message("ready");
    let enter = format!("nsenter --target {} --user --mount --net --wd --preserve-credentials", holder.id());
    desk.launcher = enter.split(' ').map(String::from).collect();
    holder
}

/// tinyproxy, at `http://ann:opensesame@127.0.0.3:3128`. It alone knows these `hosts`.
pub fn start_proxy(desk: &Desk, hosts: &str) -> Process {
    desk.write("hosts", hosts);
    desk.write("proxy.conf", "Port 3128\nListen 127.0.0.3\nBasicAuth ann opensesame\n");
    let script = "mount --bind hosts /etc/hosts; exec tinyproxy -d -c proxy.conf";
    let proxy = desk.start_tool(&["unshare", "--mount", "sh", "-ec", script]);
    wait_until("the proxy listens", || desk.shell("ss -Htln").contains(":3128").then_some(()));
    proxy
}
