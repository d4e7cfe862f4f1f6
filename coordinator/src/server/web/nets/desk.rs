//! Work on nets takes turns, off the threads that serve the grid.

use crate::server::web::exchange::{Answer, ApiError, Json};
use anyhow::Result;
use axum::body::{Body, to_bytes};
use axum::http::StatusCode;
use gleaner_core::units::{MIB, show_size};
use serde::de::DeserializeOwned;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// Edits are quick, and must not wait behind a check.
pub static EDITS: Desk = Desk { seats: Semaphore::const_new(2), body_bytes_max: 4 * MIB };
/// As base64, the body has room for 32 MiB of files.
pub static CHECKS_AND_RUNS: Desk = Desk { seats: Semaphore::const_new(2), body_bytes_max: 48 * MIB };

const WAIT_MAX: Duration = Duration::from_secs(10);
const UPLOAD_TIME_MAX: Duration = Duration::from_secs(120);

pub struct Desk {
    seats: Semaphore,
    body_bytes_max: u64,
}

impl Desk {
    /// The body is read only once there is a seat, which stays taken until the work ends, even if the caller has left.
    pub async fn serve<Request: DeserializeOwned, Response: Send + 'static>(
        &'static self,
        body: Body,
        work: impl FnOnce(Request) -> Result<Response> + Send + 'static,
    ) -> Answer<Response> {
        let busy =
            |_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the coordinator is busy with other nets; try again");
        let seat = timeout(WAIT_MAX, self.seats.acquire()).await.map_err(busy)?;
        let slow = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the request came too slowly; use `gleaner flow`");
        let bytes = timeout(UPLOAD_TIME_MAX, to_bytes(body, self.body_bytes_max as usize)).await.map_err(slow)?;
        let bytes = bytes.map_err(|_| {
            let cause = format!("the request is larger than {}; use `gleaner flow`", show_size(self.body_bytes_max));
            ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
        })?;
        let done = tokio::task::spawn_blocking(move || {
            let _seat = seat;
            let misshapen = |error: serde_json::Error| ApiError::new(StatusCode::BAD_REQUEST, error.to_string());
            Ok(Json(work(serde_json::from_slice(&bytes).map_err(misshapen)?)?))
        });
        done.await.map_err(anyhow::Error::from)?
    }
}
