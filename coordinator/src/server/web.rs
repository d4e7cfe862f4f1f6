//! The dashboard's server: the pages, the JSON API and the metrics. Only this module knows axum.

mod audit;
mod certificate;
mod events;
mod exchange;
mod graph;
mod guard;
mod job;
mod jobs;
mod listener;
mod login;
mod metrics;
mod nets;
mod overview;
mod pages;
mod site;
mod timeline;
mod workers;

use super::grid::Grid;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::{Router, routing};
use exchange::{ApiError, Problem};
pub use listener::WebListener;
pub use site::{Site, WebOptions};
use std::sync::Arc;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

pub struct Web {
    pub grid: Arc<Grid>,
    site: Site,
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Gleaner", description = "The grid, its jobs and its workers. `gleaner token create` makes a token."),
    components(schemas(Problem)),
    security(("token" = []))
)]
struct Preamble;

/// Whatever is added here needs a login.
fn private_routes() -> OpenApiRouter<Arc<Web>> {
    let parts = [
        login::routes(),
        events::routes(),
        overview::routes(),
        workers::routes(),
        jobs::routes(),
        job::routes(),
        timeline::routes(),
        graph::routes(),
        nets::routes(),
        metrics::routes(),
        audit::routes(),
    ];
    parts.into_iter().fold(OpenApiRouter::with_openapi(Preamble::openapi()), OpenApiRouter::merge)
}

fn open_routes() -> OpenApiRouter<Arc<Web>> {
    login::open_routes().merge(pages::routes())
}

fn router(web: Arc<Web>) -> Router {
    Router::from(private_routes())
        .route("/api/openapi.json", routing::get(async || axum::Json(description())))
        .method_not_allowed_fallback(async || {
            ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method")
        })
        .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "there is no such path; see /api/openapi.json"))
        .layer(from_fn_with_state(web.clone(), login::require))
        .merge(open_routes())
        .layer(from_fn_with_state(web.clone(), guard::screen))
        .with_state(web)
}

/// The OpenAPI description.
pub fn description() -> utoipa::openapi::OpenApi {
    let mut api = private_routes().merge(open_routes()).into_openapi();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", token);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new().description("Refused").content("application/json", problem).build();
    for path in api.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.put, &mut path.delete].into_iter().flatten() {
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    api
}
