//! What `gleaner worker` does.

use crate::server::requests::admin::parse_label;
use crate::server::web::Web;
use crate::server::web::exchange::{Answer, ApiError, Json};
use crate::server::web::login::Admin;
use axum::http::StatusCode;
use gleaner_net::Refusal;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::Arc;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const NAMES_MAX: usize = 1000;
/// Each is compared with every name.
const PATTERNS_MAX: usize = 10;
const LABELS_MAX: usize = 32;

#[derive(Deserialize, ToSchema)]
struct WorkerNames {
    /// Up to 1,000 names. In up to 10, `*` stands for any characters, except when revoking.
    workers: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
struct Labelling {
    #[serde(flatten)]
    names: WorkerNames,
    #[serde(default)]
    add: Vec<String>,
    /// Those in a PC's own settings stay.
    #[serde(default)]
    remove: Vec<String>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new()
        .routes(routes!(approve_workers))
        .routes(routes!(reject_workers))
        .routes(routes!(drain_workers))
        .routes(routes!(resume_workers))
        .routes(routes!(revoke_workers))
        .routes(routes!(label_workers))
}

/// Let PCs that await approval work. Returns their names.
#[utoipa::path(post, path = "/api/worker/approve", tag = "workers", responses((status = OK, body = [String])))]
async fn approve_workers(Admin(caller): Admin, Json(names): Json<WorkerNames>) -> Answer<Vec<String>> {
    Ok(Json(caller.decide(names.checked()?, true)?))
}

/// Turn away PCs that await approval. Returns their names.
#[utoipa::path(post, path = "/api/worker/reject", tag = "workers", responses((status = OK, body = [String])))]
async fn reject_workers(Admin(caller): Admin, Json(names): Json<WorkerNames>) -> Answer<Vec<String>> {
    Ok(Json(caller.decide(names.checked()?, false)?))
}

/// Let workers finish their tasks, and give them no more.
#[utoipa::path(post, path = "/api/worker/drain", tag = "workers", responses((status = NO_CONTENT)))]
async fn drain_workers(Admin(caller): Admin, Json(names): Json<WorkerNames>) -> Result<StatusCode, ApiError> {
    caller.drain(names.checked()?, true)?;
    Ok(StatusCode::NO_CONTENT)
}

/// Give drained workers tasks again.
#[utoipa::path(post, path = "/api/worker/resume", tag = "workers", responses((status = NO_CONTENT)))]
async fn resume_workers(Admin(caller): Admin, Json(names): Json<WorkerNames>) -> Result<StatusCode, ApiError> {
    caller.drain(names.checked()?, false)?;
    Ok(StatusCode::NO_CONTENT)
}

/// Shut workers or people out for good. Returns the PCs that were cloned from them, which stay.
#[utoipa::path(post, path = "/api/worker/revoke", tag = "workers", responses((status = OK, body = [String])))]
async fn revoke_workers(Admin(caller): Admin, Json(names): Json<WorkerNames>) -> Answer<Vec<String>> {
    Ok(Json(caller.revoke(names.checked()?)?))
}

/// Give workers labels, or take them back.
#[utoipa::path(post, path = "/api/worker/label", tag = "workers", responses((status = NO_CONTENT)))]
async fn label_workers(Admin(caller): Admin, Json(labelling): Json<Labelling>) -> Result<StatusCode, ApiError> {
    caller.label(labelling.names.checked()?, &labels(&labelling.add)?, &labels(&labelling.remove)?)?;
    Ok(StatusCode::NO_CONTENT)
}

impl WorkerNames {
    fn checked(&self) -> Result<&[String], Refusal> {
        let patterns = self.workers.iter().filter(|name| name.contains('*')).count();
        if (1..=NAMES_MAX).contains(&self.workers.len()) && patterns <= PATTERNS_MAX {
            return Ok(&self.workers);
        }
        Err(Refusal::BadRequest(format!("give from 1 to {NAMES_MAX} workers, with * in at most {PATTERNS_MAX}")))
    }
}

fn labels(texts: &[String]) -> Result<BTreeSet<String>, Refusal> {
    if texts.len() > LABELS_MAX {
        return Err(Refusal::BadRequest(format!("give at most {LABELS_MAX} labels at once")));
    }
    let refuse = |text, cause| Refusal::BadRequest(format!("\"{text:.70}\" is not a label: {cause}"));
    texts.iter().map(|text| parse_label(text).map_err(|cause| refuse(text, cause))).collect()
}
