//! Keeping other sites out: those that send requests here, and those that point their own name here.

use super::exchange::ApiError;
use super::{Site, Web};
use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use std::sync::Arc;

/// For each answer that does not set its own. Whatever a user's file holds, it is then inert.
const HEADERS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'; sandbox allow-downloads"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub async fn screen(State(web): State<Arc<Web>>, request: Request, next: Next) -> Response {
    let mut response = match check(&web.site, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(site: &Site, request: &Request) -> Result<(), ApiError> {
    let text = |name: HeaderName| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
    let (host, path) = (text(header::HOST).unwrap_or_default(), request.uri().path());
    // A load balancer may call it by any name.
    if path != "/healthz" && !site.answers_to(host) {
        let cause = "the dashboard does not go by this name; if it should, give `gleaner serve` --web-url";
        return Err(ApiError::new(StatusCode::MISDIRECTED_REQUEST, cause));
    }
    // Any page may link to the first page, which holds no data.
    let is_foreign = text(HeaderName::from_static("sec-fetch-site"))
        .is_some_and(|relation| path != "/" && !matches!(relation, "same-origin" | "none"));
    if is_foreign || text(header::ORIGIN).is_some_and(|origin| !site.is_own_origin(origin, host)) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
    }
    Ok(())
}
