//! The tray in a real panel, with a real client and coordinator. `tests/rigs/tray` runs these one at a time.

use gleaner_tests::{Desk, Grid, Process, program, wait_until};
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::fs;
use std::process::Command;
use zbus::blocking::{Connection, Proxy};
use zbus::zvariant::{OwnedValue, Value};

const ABSENT: &str = "offline: the Gleaner service is not running";
const WATCHER: &str = "org.kde.StatusNotifierWatcher";

#[test]
fn a_volunteer_joins_pauses_and_sets_limits_from_the_menu() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    let mut command = Command::new(program("gleaner-tray"));
    command.env("GLEANER_HOME", desk.home());
    let process = Process::start(command);
    let tray = Tray::of(&process);
    tray.wait_for(ABSENT);

    // A headless client would not wait to be joined.
    let client = desk.start("gleaner-client run --always");
    tray.click("Join...");
    answer(&dialog(&process, "--entry"), "not an invite");
    answer(&dialog(&process, "This PC could not join: that is not an invite"), "");
    wait_until("the tray has closed its dialog", || children(process.id()).is_empty().then_some(()));
    tray.click("Join...");
    answer(&dialog(&process, "--entry"), &grid.invite("--name volunteer"));
    grid.wait_for_worker("volunteer", |state| state != "offline");
    tray.wait_until_gone("Join...");
    tray.wait_for("This PC has contributed 0 tasks");

    let mut reasons = Vec::new();
    for pause in ["Pause for an hour", "Pause until tomorrow"] {
        tray.click(pause);
        let headline = tray.wait_for("paused: ").path;
        assert_eq!(headline, format!("paused: {}", status(&desk)["reason"].as_str().unwrap()));
        wait_until("the tooltip says so too", || (tray.tooltip() == headline).then_some(()));
        reasons.push(headline);
        tray.click("Resume");
        tray.wait_until_gone("Resume");
        assert_ne!(status(&desk)["state"], "paused");
    }
    assert_ne!(reasons[0], reasons[1]);

    let (half, unlimited) = ("My limits/Memory/At most 50%", "My limits/Memory/As the administrator");
    assert!(tray.wait_for(unlimited).is_checked);
    tray.click(half);
    wait_until("the mark leaves the old choice", || (!tray.wait_for(unlimited).is_checked).then_some(()));
    assert!(tray.wait_for(half).is_checked);
    assert_eq!(status(&desk)["limits"]["memory_percent"], json!(50));

    drop(client);
    tray.wait_for(ABSENT);
    let _client = desk.start("gleaner-client run --headless --always");
    assert!(tray.wait_for(half).is_checked);
    desk.run("gleaner-client pause").succeeds();
    tray.wait_for("paused: ");
}

#[test]
fn input_stops_a_task_and_idleness_resumes_it() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    grid.admin.write("policy.toml", "idle_after = \"2s\"\nother_load = \"100%\"\non_battery = true\n");
    grid.admin.run("gleaner policy set policy.toml").succeeds();
    desk.run(&format!("gleaner-client join {}", grid.invite(""))).succeeds();
    let client = desk.start("gleaner-client run");
    let tray = Tray::of(&client);

    grid.admin.script("_a&b<i>-and-a-very-long-tail-of-words", "exec sleep 600");
    grid.admin.run("gleaner run --detach -- ./_a&b<i>-and-a-very-long-tail-of-words").succeeds();
    let line = tray.wait_for("1 task of ").path;
    // Doubled, an underscore is no mnemonic.
    assert!(line.contains("__a&b<i>") && line.contains("…, for ") && !line.contains("words"), "{line}");
    tray.wait_for("working: ");
    let task = wait_until("the task runs", || descendant(client.id(), "sleep\x00600"));
    let is_stopped = || fs::read_to_string(format!("/proc/{task}/status")).unwrap().contains("State:\tT");

    // The click opens the menu, which must not hold up the reports. Input is repeated, since a stop soon ends.
    for first_input in [&["key", "shift"][..], &["mousemove", "14", "16", "click", "3"]] {
        wait_until("the task goes on", || (!is_stopped()).then_some(()));
        xdotool(first_input);
        wait_until("input stops the task, and the menu says why", || {
            xdotool(&["key", "shift"]);
            (is_stopped() && tray.find("waiting: you are using this PC").is_some()).then_some(())
        });
    }
    xdotool(&["key", "Escape"]);
    tray.wait_for("working: ");
    wait_until("the task goes on", || (!is_stopped()).then_some(()));
}

#[test]
fn a_client_with_no_desktop_says_so_once_and_goes_on() {
    let (grid, desk) = (Grid::start(0), Desk::default());
    let mut command = desk.command(&format!("gleaner-client run --always --join {}", grid.invite("--name bare")));
    command.env_remove("DISPLAY").env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", desk.path("no").display()));
    let client = Process::start(command);
    client.wait_for_message("no tray icon");
    grid.wait_for_worker("bare", |state| state != "offline");
    desk.run("gleaner-client pause").succeeds();
    desk.run("gleaner-client resume").succeeds();
    assert_eq!(client.stderr().matches("no tray icon").count(), 1);
}

fn status(desk: &Desk) -> Json {
    desk.run("gleaner-client status --json").json()
}

/// An icon, as its panel sees it.
struct Tray {
    bus: Connection,
    name: String,
}

struct Item {
    id: i32,
    /// The labels from the top, joined by `/`.
    path: String,
    is_checked: bool,
}

type Layout = (i32, HashMap<String, OwnedValue>, Vec<OwnedValue>);

impl Tray {
    fn of(process: &Process) -> Self {
        let (bus, name) = (Connection::session().unwrap(), format!("org.kde.StatusNotifierItem-{}-1", process.id()));
        wait_until("the panel has the icon", || {
            let watcher = Proxy::new(&bus, WATCHER, "/StatusNotifierWatcher", WATCHER).unwrap();
            let items: Vec<String> = watcher.get_property("RegisteredStatusNotifierItems").unwrap();
            items.iter().any(|item| item.starts_with(&name)).then_some(())
        });
        Self { bus, name }
    }

    fn find(&self, start: &str) -> Option<Item> {
        let (_, layout): (u32, Layout) = self.menu().call("GetLayout", &(0, -1, Vec::<String>::new())).unwrap();
        items(layout, "").into_iter().find(|item| item.path.starts_with(start))
    }

    fn wait_for(&self, start: &str) -> Item {
        wait_until(&format!("the menu has `{start}`"), || self.find(start))
    }

    fn wait_until_gone(&self, start: &str) {
        wait_until(&format!("the menu has no `{start}`"), || self.find(start).is_none().then_some(()));
    }

    /// A menu that has changed meanwhile refuses the old id.
    fn click(&self, start: &str) {
        wait_until(&format!("`{start}` takes a click"), || {
            self.menu().call_method("Event", &(self.find(start)?.id, "clicked", Value::from(0), 0u32)).ok()
        });
    }

    fn tooltip(&self) -> String {
        type Tooltip = (String, Vec<(i32, i32, Vec<u8>)>, String, String);
        let item = Proxy::new(&self.bus, &*self.name, "/StatusNotifierItem", "org.kde.StatusNotifierItem").unwrap();
        item.get_property::<Tooltip>("ToolTip").unwrap().3
    }

    fn menu(&self) -> Proxy<'_> {
        Proxy::new(&self.bus, &*self.name, "/MenuBar", "com.canonical.dbusmenu").unwrap()
    }
}

fn items((id, properties, children): Layout, parents: &str) -> Vec<Item> {
    let label = properties.get("label").map_or("", |label| label.downcast_ref().unwrap());
    let path = if parents.is_empty() { label.into() } else { format!("{parents}/{label}") };
    let is_checked = properties.get("toggle-state").is_some_and(|state| **state == Value::from(1));
    let mut all: Vec<_> = children.into_iter().flat_map(|child| items(child.try_into().unwrap(), &path)).collect();
    all.insert(0, Item { id, path, is_checked });
    all
}

/// The window of the tray's dialog that has `text` among its arguments.
fn dialog(tray: &Process, text: &str) -> String {
    wait_until(&format!("a dialog shows `{text}`"), || {
        let id = descendant(tray.id(), text)?.to_string();
        xdotool(&["search", "--all", "--onlyvisible", "--pid", &id, "--name", "^Gleaner$"])
            .lines()
            .next()
            .map(Into::into)
    })
}

fn answer(window: &str, text: &str) {
    xdotool(&["windowfocus", "--sync", window, "type", &format!("{text}\r")]);
}

fn xdotool(arguments: &[&str]) -> String {
    String::from_utf8(Command::new("xdotool").args(arguments).output().unwrap().stdout).unwrap()
}

fn descendant(ancestor: u32, text: &str) -> Option<u32> {
    children(ancestor).into_iter().find_map(|child| {
        let is_wanted = fs::read_to_string(format!("/proc/{child}/cmdline")).is_ok_and(|line| line.contains(text));
        if is_wanted { Some(child) } else { descendant(child, text) }
    })
}

fn children(parent: u32) -> Vec<u32> {
    let output = Command::new("pgrep").args(["-P", &parent.to_string()]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().lines().map(|id| id.parse().unwrap()).collect()
}
