//! What `gleaner policy` does.

use crate::server::web::Web;
use crate::server::web::exchange::{Answer, Json};
use crate::server::web::login::Admin;
use gleaner_net::Refusal;
use gleaner_policy::Policy;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;
use tokio::task::block_in_place;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Serialize, Deserialize, ToSchema)]
struct PolicyText {
    /// TOML of up to 64 KiB.
    text: String,
}

#[derive(Serialize, ToSchema)]
struct PolicyWarnings {
    /// The labels that the policy names, and that no worker has at present.
    unused_labels: Vec<String>,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(show_policy, set_policy))
}

/// The policy. Until one is set, the defaults as comments.
#[utoipa::path(get, path = "/api/policy", tag = "policy", responses((status = OK, body = PolicyText)))]
async fn show_policy(Admin(caller): Admin) -> Json<PolicyText> {
    let text = caller.grid.read(|state| state.policy.0.to_string());
    caller.grid.durable().await;
    Json(PolicyText { text: if text.is_empty() { Policy::TEMPLATE.into() } else { text } })
}

/// Replace the policy, which PCs follow at once. An error in it starts with `the policy:LINE:COLUMN:`.
#[utoipa::path(put, path = "/api/policy", tag = "policy", responses((status = OK, body = PolicyWarnings)))]
async fn set_policy(Admin(caller): Admin, Json(PolicyText { text }): Json<PolicyText>) -> Answer<PolicyWarnings> {
    if text.trim().is_empty() {
        let cause = "the policy is empty; to go back to the defaults, leave only a # comment";
        return Err(Refusal::BadRequest(cause.into()).into());
    }
    caller.set_policy(text)?;
    let mut unused_labels: Vec<String> = caller.grid.read(|state| state.policy.1.labels().map(String::from).collect());
    let used: HashSet<String> = block_in_place(|| caller.workers()).into_iter().flat_map(|it| it.labels).collect();
    unused_labels.retain(|label| !used.contains(label));
    Ok(Json(PolicyWarnings { unused_labels }))
}
