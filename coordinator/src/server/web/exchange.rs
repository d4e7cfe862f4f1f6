//! Reading a request and giving an answer, so that every refusal is JSON that names its cause.

use axum::body::Bytes;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{FromRequest, FromRequestParts, OptionalFromRequest, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use gleaner_core::BadInput;
use gleaner_net::Refusal;
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

pub type Answer<T> = Result<Json<T>, ApiError>;

pub struct Json<T>(pub T);
pub struct Path<T>(pub T);
pub struct Query<T>(pub T);

pub struct ApiError(StatusCode, Problem);

#[derive(Clone, Serialize, ToSchema)]
pub struct Problem {
    pub error: String,
}

impl ApiError {
    pub fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self(status, Problem { error: cause.into() })
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::BadRequest(cause) => Self::new(StatusCode::BAD_REQUEST, cause),
            Refusal::Forbidden(cause) => Self::new(StatusCode::FORBIDDEN, cause),
            Refusal::Unable(cause) => Self::new(StatusCode::SERVICE_UNAVAILABLE, cause),
        }
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        let status = if error.is::<BadInput>() { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
        error.downcast::<Refusal>().map_or_else(|error| Self::new(status, format!("{error:#}")), Self::from)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.0 == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, axum::Extension(self.1.clone()), axum::Json(self.1)).into_response()
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let refuse = |fault: JsonRejection| ApiError::new(fault.status(), fault.body_text());
        Ok(Self(<axum::Json<T> as FromRequest<S>>::from_request(request, state).await.map_err(refuse)?.0))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> OptionalFromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Option<Self>, ApiError> {
        // One that comes in chunks shows that it is empty only when it is read.
        let (parts, body) = request.into_parts();
        let body = Bytes::from_request(Request::from_parts(parts.clone(), body), state).await;
        let body = body.map_err(|fault| ApiError::new(fault.status(), fault.body_text()))?;
        if body.is_empty() {
            return Ok(None);
        }
        <Self as FromRequest<S>>::from_request(Request::from_parts(parts, body.into()), state).await.map(Some)
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let read = axum::extract::Path::from_request_parts(parts, state).await;
        let cause = || format!("{} names nothing; jobs and tasks go by their numbers", parts.uri.path());
        Ok(Self(read.map_err(|_| ApiError::new(StatusCode::NOT_FOUND, cause()))?.0))
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let refuse = |fault: QueryRejection| ApiError::new(fault.status(), fault.body_text());
        Ok(Self(axum::extract::Query::try_from_uri(&parts.uri).map_err(refuse)?.0))
    }
}
