//! Speaking to a client as its tray does. `tests/rigs/tray` runs the real one.

use gleaner_channel::{Place, Presence, Request, Writer};
use gleaner_tests::{Desk, wait_until};
use std::time::Duration;
use tokio::runtime::Runtime;

pub struct Tray {
    writer: Writer<Request>,
    runtime: Runtime,
}

impl Tray {
    pub fn of(pc: &Desk) -> Self {
        let (runtime, place) = (Runtime::new().unwrap(), Place::Home(pc.home().join("client")));
        let writer = wait_until("the client listens", || runtime.block_on(gleaner_channel::connect(&place)).ok()).1;
        Self { writer, runtime }
    }

    /// Goes on reporting this until the condition holds.
    #[track_caller]
    pub fn report_until(&mut self, presence: Presence, what: &str, mut condition: impl FnMut() -> bool) {
        wait_until(what, || {
            self.runtime.block_on(self.writer.send(&Request::Presence(presence.clone()))).unwrap();
            // The client takes a report only every 20 ms, and more would queue up.
            std::thread::sleep(Duration::from_millis(25));
            condition().then_some(())
        });
    }
}
