//! The connection to the client, on a thread of its own so that no menu, dialog or panel holds up a report.

use crate::presence::Reporter;
use gleaner_channel::{Notice, Place, Reader, Request, Status, Writer, connect_to_any};
use gleaner_desktop::PresenceProbe;
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, sleep_until};

/// A client that restarts is soon back; one that is absent should cost few wake-ups.
const RETRY_WAIT_MIN: Duration = Duration::from_millis(250);
const RETRY_WAIT_MAX: Duration = Duration::from_secs(4);
const ORDERS_MAX: usize = 8;
const ABSENT: &str = "the Gleaner service is not running";

/// The client's refusal, if there was one.
type Answer = oneshot::Sender<Result<(), String>>;
type Orders = mpsc::Receiver<(Request, Answer)>;

#[derive(Clone)]
pub struct Link(mpsc::Sender<(Request, Answer)>);

impl Link {
    /// `show` is called on the link's thread, and must not block.
    pub fn start(places: Vec<Place>, show: impl Fn(Status) + Send + 'static) -> io::Result<Self> {
        let (sender, orders) = mpsc::channel(ORDERS_MAX);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("tray-link".into()).spawn(move || {
            runtime.block_on(stay_connected(&places, orders, &show));
        })?;
        Ok(Self(sender))
    }

    /// Blocks until the client has answered.
    pub fn ask(&self, request: Request) -> Result<(), String> {
        let (answer, answered) = oneshot::channel();
        self.0.try_send((request, answer)).map_err(|_| "the Gleaner service is not answering")?;
        answered.blocking_recv().unwrap_or_else(|_| Err(ABSENT.into()))
    }
}

async fn stay_connected(places: &[Place], mut orders: Orders, show: &impl Fn(Status)) {
    let mut probe = PresenceProbe::new();
    let mut wait = RETRY_WAIT_MIN;
    loop {
        let reason = match connect_to_any(places).await {
            Ok((notices, requests)) => {
                let start = Instant::now();
                let refusal = converse(notices, requests, &mut orders, &mut probe, show).await;
                if start.elapsed() > RETRY_WAIT_MAX {
                    wait = RETRY_WAIT_MIN;
                }
                refusal.unwrap_or_else(|_| ABSENT.into())
            }
            Err(error) if error.kind() == ErrorKind::NotFound => ABSENT.into(),
            Err(error) => error.to_string(),
        };
        show(Status { reason, ..Status::default() });
        sleep(wait).await;
        wait = (wait * 2).min(RETRY_WAIT_MAX);
        // A click on an old menu must not take effect whenever the client comes back.
        while orders.try_recv().is_ok() {}
    }
}

/// Goes on until the connection fails, or gives the reason why the client will not be watched.
async fn converse(
    mut notices: Reader<Notice>,
    mut requests: Writer<Request>,
    orders: &mut Orders,
    probe: &mut PresenceProbe,
    show: &impl Fn(Status),
) -> io::Result<String> {
    let mut reporter = Reporter::new(Instant::now());
    // Answers come in the order of the requests. `None` stands for `Watch`.
    let mut unanswered = VecDeque::from([None::<Answer>]);
    requests.send(&Request::Watch).await?;
    loop {
        tokio::select! {
            biased;
            () = sleep_until(reporter.next_reading().into()) => {
                let start = Instant::now();
                if let Some(presence) = reporter.note(start, probe.read(), Instant::now()) {
                    requests.send(&Request::Presence(presence)).await?;
                }
            }
            notice = notices.receive() => {
                let (answer, status) = match notice {
                    Ok(Notice::Done(status)) => (Some(Ok(())), Some(status)),
                    Ok(Notice::Refused(why)) => (Some(Err(why)), None),
                    Ok(Notice::Changed(status)) => (None, Some(status)),
                    Ok(Notice::Examined(_)) => continue,
                    // The client updates itself, and may know more kinds of notice than this tray.
                    Err(error) if error.kind() == ErrorKind::InvalidData => continue,
                    Err(error) => return Err(error),
                };
                if let Some(status) = status {
                    reporter.set_watchful(status.is_watchful, Instant::now());
                    show(status);
                }
                match answer.and_then(|answer| Some((unanswered.pop_front()?, answer))) {
                    Some((Some(asker), answer)) => drop(asker.send(answer)),
                    Some((None, Err(refusal))) => return Ok(refusal),
                    _ => {}
                }
            }
            Some((request, asker)) = orders.recv(), if unanswered.len() < ORDERS_MAX => {
                unanswered.push_back(Some(asker));
                requests.send(&request).await?;
            }
        }
    }
}
