//! The audit log.

use super::Web;
use super::exchange::{Json, Query};
use super::login::Admin;
use gleaner_net::audit::{AuditPage, AuditQuery};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Deserialize, IntoParams)]
struct AuditFilter {
    since_unix_ms: Option<u64>,
    /// Whose deeds, in any letter case.
    member: Option<String>,
    /// The `next` of the page before.
    after: Option<u64>,
    /// 100 by default, and at most 1,000.
    limit: Option<u32>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(read_audit))
}

/// Who ran and changed what, oldest first.
#[utoipa::path(get, path = "/api/audit", tag = "audit", params(AuditFilter), responses((status = OK, body = AuditPage)))]
async fn read_audit(Admin(caller): Admin, Query(filter): Query<AuditFilter>) -> Json<AuditPage> {
    let AuditFilter { since_unix_ms, member, after, limit } = filter;
    let page = caller.audit(&AuditQuery {
        after: after.unwrap_or(0),
        since_unix_ms: since_unix_ms.unwrap_or(0),
        member,
        limit,
    });
    caller.grid.durable().await;
    Json(page)
}
