use super::Web;
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new()
}
