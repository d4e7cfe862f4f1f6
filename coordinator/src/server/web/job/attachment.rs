//! An answer that is saved as a file, and is written by a thread while it is sent.

use crate::server::web::exchange::ApiError;
use anyhow::{Result, anyhow};
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use gleaner_net::Refusal;
use std::io::{self, Write};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, mpsc};

const DOWNLOADS_MAX: usize = 8;
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 4;
/// A reader who takes no chunk for this long gives up their place.
const STALL_MAX: Duration = Duration::from_secs(60);
const NAME_LETTERS_MAX: usize = 100;

static PLACES: Semaphore = Semaphore::const_new(DOWNLOADS_MAX);

pub struct Attachment {
    pub name: String,
    pub media_type: &'static str,
    pub bytes: Option<u64>,
}

/// `Ok(None)` says that the file is whole. Any other end breaks the connection, so that it cannot pass for a short file.
type Chunk = Result<Option<Vec<u8>>>;

/// Flushing sends nothing, but fails if the reader has gone.
struct Pipe {
    chunks: mpsc::Sender<Chunk>,
    unsent: Vec<u8>,
    runtime: Handle,
}

impl Attachment {
    pub async fn send(
        self,
        write: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'static,
    ) -> Result<Response, ApiError> {
        let (place, name) = (PLACES.try_acquire().map_err(|_| busy())?, self.name.clone());
        let (chunks, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
        let mut pipe = Pipe { chunks, unsent: Vec::new(), runtime: Handle::current() };
        tokio::task::spawn_blocking(move || {
            let written = write(&mut pipe).and_then(|()| Ok(pipe.send_unsent()?));
            if let (Err(error), false) = (&written, pipe.chunks.is_closed()) {
                tracing::warn!("the download of {name:?} broke off: {error:#}");
            }
            let _ = pipe.send(written.map(|()| None));
            drop(place);
        });
        // Until something has been sent, a failure can still be explained.
        let first = next(&mut receiver).await?;
        let rest = stream::try_unfold(receiver, async |mut receiver| {
            Ok(next(&mut receiver).await?.map(|chunk| (chunk, receiver)))
        });
        let body = Body::from_stream(stream::iter(first.map(anyhow::Ok)).chain(rest));
        let length = self.bytes.map(|bytes| [(CONTENT_LENGTH, bytes)]);
        Ok(([(CONTENT_TYPE, self.media_type)], [(CONTENT_DISPOSITION, disposition(&self.name))], length, body)
            .into_response())
    }
}

pub fn require_place() -> Result<(), Refusal> {
    if PLACES.available_permits() == 0 { Err(busy()) } else { Ok(()) }
}

fn busy() -> Refusal {
    Refusal::Unable(format!("{DOWNLOADS_MAX} downloads are running, which is the limit; try again soon"))
}

async fn next(chunks: &mut mpsc::Receiver<Chunk>) -> Chunk {
    chunks.recv().await.unwrap_or_else(|| Err(anyhow!("the download broke off")))
}

/// A user chose the name, so only its letters, digits, dots and hyphens are kept.
fn disposition(name: &str) -> String {
    let (mut ascii, mut encoded) = (String::new(), String::new());
    let start = name.char_indices().rev().take(NAME_LETTERS_MAX).last().map_or(0, |(start, _)| start);
    for (place, letter) in name[start..].chars().enumerate() {
        let is_kept = letter.is_alphanumeric() || (place > 0 && matches!(letter, '.' | '-'));
        let plain = if is_kept && letter.is_ascii() { letter } else { '_' };
        ascii.push(plain);
        match is_kept && !letter.is_ascii() {
            true => encoded.extend(letter.to_string().bytes().map(|byte| format!("%{byte:02X}"))),
            false => encoded.push(plain),
        }
    }
    format!("attachment; filename=\"{ascii}\"; filename*=UTF-8''{encoded}")
}

impl Pipe {
    fn send(&self, chunk: Chunk) -> io::Result<()> {
        let sent = self.runtime.block_on(self.chunks.send_timeout(chunk, STALL_MAX));
        sent.map_err(|_| io::Error::new(io::ErrorKind::BrokenPipe, "its reader has stopped"))
    }

    fn send_unsent(&mut self) -> io::Result<()> {
        let chunk = std::mem::take(&mut self.unsent);
        self.send(Ok(Some(chunk)))
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsent.len() == CHUNK_BYTES {
            self.send_unsent()?;
        }
        self.unsent.write(&bytes[..bytes.len().min(CHUNK_BYTES - self.unsent.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.chunks.is_closed() { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_can_leave_its_header_or_its_folder() {
        assert_eq!(
            super::disposition("../é\"; a=\r\n\u{202e}b.txt"),
            "attachment; filename=\"_._____a____b.txt\"; filename*=UTF-8''_._%C3%A9___a____b.txt"
        );
        assert!(super::disposition(&format!("{}.txt", "é".repeat(9999))).len() < 1000);
    }
}
