//! What is served without a login: the pages, which hold no data, and the sign of life.

use super::Web;
use super::exchange::Path;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use gleaner_core::Hash;
use gleaner_dashboard::{Asset, Page};
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().route("/", get(first_page)).route("/assets/{*path}", get(asset)).routes(routes!(health))
}

async fn first_page() -> impl IntoResponse {
    let Page { html, policy } = Page::served();
    ([(header::CONTENT_SECURITY_POLICY, policy)], Html(html))
}

async fn asset(Path(path): Path<String>, request: HeaderMap) -> Response {
    let Some(Asset { text, media_type }) = Asset::get(&path) else { return StatusCode::NOT_FOUND.into_response() };
    let tag = format!("\"{:?}\"", Hash::of(text.as_bytes()));
    let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "no-cache"), (header::ETAG, &tag)];
    match request.get(header::IF_NONE_MATCH).is_some_and(|cached| *cached == tag) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, text).into_response(),
    }
}

/// Answers `ok` as long as the coordinator can store its state.
#[utoipa::path(get, path = "/healthz", tag = "monitoring", security(()), responses((status = OK, body = String)))]
async fn health(State(web): State<Arc<Web>>) -> &'static str {
    web.grid.durable().await;
    "ok\n"
}
