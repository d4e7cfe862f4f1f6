//! Noticing that a download has been taken to its end.

use axum::body::Body;
use axum::http::header::CONTENT_LENGTH;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use std::task::Poll;

/// Calls `note` once the connection has taken the last byte. A body of known length is not read past that.
pub fn when_whole(response: Response, note: impl FnOnce() + Send + 'static) -> Response {
    let mut owed: Option<u64> = response.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    if owed == Some(0) {
        note();
        return response;
    }
    let mut note = Some(note);
    response.map(|body| {
        let mut chunks = body.into_data_stream();
        Body::from_stream(stream::poll_fn(move |context| {
            let next = std::task::ready!(chunks.poll_next_unpin(context));
            match &next {
                Some(Ok(chunk)) => owed = owed.map(|owed| owed.saturating_sub(chunk.len() as u64)),
                Some(Err(_)) => note = None,
                None => {}
            }
            if let Some(note) = note.take_if(|_| next.is_none() || owed == Some(0)) {
                note();
            }
            Poll::Ready(next)
        }))
    })
}
