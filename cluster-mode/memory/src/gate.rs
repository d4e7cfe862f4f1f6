//! A listening port that lets members in, and keeps strangers waiting on one thread in a lobby of bounded size.

use crate::Secret;
use crate::secret::{Answer, Challenge, HANDSHAKE_TIME_MAX, send_challenge};
use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use socket2::SockRef;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const VISITORS_MAX: usize = 64;
/// How long a visitor keeps its place in a full lobby, so that members who arrive in a crowd do not evict each other.
const GRACE: Duration = Duration::from_millis(100);
/// Every node of a large run may connect in the same instant.
const BACKLOG: i32 = 4096;

/// Dropping it closes the port, without waiting.
pub struct Gate {
    door: Arc<Door>,
    port: u16,
}

struct Door {
    listener: TcpListener,
    is_closed: AtomicBool,
}

struct Visitor {
    stream: TcpStream,
    arrival: Instant,
    challenge: Challenge,
    answer: Answer,
    answered_bytes: usize,
}

impl Gate {
    /// Listens on a free port. `welcome` gets each connection that has passed [`Secret::introduce`], and must not block.
    pub fn open(
        bind: IpAddr,
        secret: Secret,
        server: u32,
        mut welcome: impl FnMut(TcpStream) + Send + 'static,
    ) -> Result<Self> {
        let listener = TcpListener::bind((bind, 0)).with_context(|| format!("cannot listen on {bind}"))?;
        SockRef::from(&listener).listen(BACKLOG)?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let door = Arc::new(Door { listener, is_closed: AtomicBool::new(false) });
        let gate = Self { door: door.clone(), port };
        std::thread::Builder::new().name("gate".into()).spawn(move || {
            door.keep(|Visitor { stream, challenge, answer, .. }| {
                if secret.judge(&stream, server, &challenge, &answer).is_ok() && stream.set_nonblocking(false).is_ok() {
                    welcome(stream);
                }
            })
        })?;
        Ok(gate)
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.door.is_closed.store(true, Ordering::Relaxed);
        // On Linux this wakes the thread. Elsewhere it notices within a second.
        let _ = SockRef::from(&self.door.listener).shutdown(Shutdown::Both);
    }
}

impl Door {
    fn keep(&self, mut on_answer: impl FnMut(Visitor)) {
        let mut lobby = VecDeque::new();
        while !self.is_closed.load(Ordering::Relaxed) {
            self.wait(&lobby);
            for mut visitor in std::mem::take(&mut lobby) {
                match visitor.listen() {
                    Ok(true) => on_answer(visitor),
                    Ok(false) if visitor.arrival.elapsed() < HANDSHAKE_TIME_MAX => lobby.push_back(visitor),
                    _ => {}
                }
            }
            self.let_in(&mut lobby);
        }
    }

    fn wait(&self, lobby: &VecDeque<Visitor>) {
        let mut sockets: Vec<_> = lobby.iter().map(|visitor| PollFd::new(&visitor.stream, PollFlags::IN)).collect();
        let mut limit = GRACE;
        if has_room(lobby) {
            sockets.push(PollFd::new(&self.listener, PollFlags::IN));
            limit = Duration::from_secs(1);
        }
        let _ = poll(&mut sockets, Timespec::try_from(limit).ok().as_ref());
    }

    fn let_in(&self, lobby: &mut VecDeque<Visitor>) {
        // The bound keeps a flood of arrivals from delaying those who have answered.
        for _ in 0..VISITORS_MAX {
            if !has_room(lobby) {
                return;
            }
            match self.listener.accept() {
                Ok((stream, _)) => lobby.extend(Visitor::greet(stream)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // Without a free descriptor the listener stays readable, and the thread would spin.
                Err(_) => return std::thread::sleep(GRACE / 10),
            }
            if lobby.len() > VISITORS_MAX {
                lobby.pop_front();
            }
        }
    }
}

fn has_room(lobby: &VecDeque<Visitor>) -> bool {
    lobby.len() < VISITORS_MAX || lobby[0].arrival.elapsed() >= GRACE
}

impl Visitor {
    fn greet(stream: TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        let challenge = send_challenge(&stream)?;
        Ok(Self { stream, arrival: Instant::now(), challenge, answer: Answer::default(), answered_bytes: 0 })
    }

    /// Whether the answer is complete.
    fn listen(&mut self) -> io::Result<bool> {
        match self.stream.read(&mut self.answer.as_flattened_mut()[self.answered_bytes..]) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(count) => self.answered_bytes += count,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => return Err(error),
        }
        Ok(self.answered_bytes == size_of::<Answer>())
    }
}
