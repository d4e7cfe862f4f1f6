//! Who a request is from. There are no cookies, since a browser would send them to every port of the machine.

use super::Web;
use super::exchange::{Answer, ApiError, Json, Problem};
use super::job::check_download;
use crate::server::audit::Action;
use crate::server::grid::Grid;
use crate::server::members::Member;
use crate::server::requests::caller::Caller;
use crate::server::tokens::Purpose;
use axum::Extension;
use axum::extract::{FromRequestParts, Query, Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use gleaner_net::Refusal;
use gleaner_net::audit::Via;
use gleaner_net::protocol::Role;
use serde::{Deserialize, Serialize};
use std::net::IpAddr;
use std::sync::Arc;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

const PATH_BYTES_MAX: usize = 200;

pub struct Admin(pub Caller);

/// The other end of the request's connection.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

/// The secret that the request came with. It is empty if the request came with a ticket.
#[derive(Clone)]
pub struct Bearer(String);

#[derive(Serialize, ToSchema)]
struct Me {
    name: String,
    role: Role,
    /// The coordinator's.
    version: &'static str,
}

#[derive(Deserialize, ToSchema)]
struct SignIn {
    /// What follows `#sign-in=` in the link.
    code: String,
}

#[derive(Serialize, ToSchema)]
struct SignedIn {
    token: String,
}

#[derive(Deserialize, ToSchema)]
struct TicketRequest {
    path: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct DownloadTicket {
    /// Add it to the path as `?ticket=`.
    ticket: String,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(me)).routes(routes!(sign_out)).routes(routes!(issue_ticket))
}

pub fn open_routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(sign_in))
}

/// It also holds back the answer to any change until that is durable.
pub async fn require(
    State(web): State<Arc<Web>>,
    Extension(peer): Extension<Peer>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let secret = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, secret)| secret.trim());
    let bearer = Bearer(secret.unwrap_or_default().into());
    let (member, is_read_only) = (bearer
        .holder(&web.grid)
        .or_else(|| Some((ticket_holder(&web.grid, &request)?, true))))
    .ok_or_else(|| {
        unknown("this needs a login: open the link of `gleaner dashboard`, or send a token of `gleaner token create`")
    })?;
    // Without the query, which may hold a ticket.
    let (caller, asked) = (peer.caller(&web.grid, member), format!("{} {}", request.method(), request.uri().path()));
    request.extensions_mut().insert(caller.clone());
    request.extensions_mut().insert(bearer);
    let may_change = ![Method::GET, Method::HEAD].contains(request.method());
    let response = match is_read_only && may_change {
        true => ApiError::from(Refusal::Forbidden("this token can only read".into())).into_response(),
        false => next.run(request).await,
    };
    if let Some(Problem { error }) = response.extensions().get() {
        caller.record_refusal(&asked, error);
    } else if may_change {
        web.grid.durable().await;
    }
    Ok(response)
}

impl Peer {
    fn caller(self, grid: &Arc<Grid>, member: Arc<Member>) -> Caller {
        Caller { grid: grid.clone(), member, address: self.0, via: Via::Web }
    }
}

impl Bearer {
    /// Also returns whether it can only read.
    pub fn holder(&self, grid: &Arc<Grid>) -> Option<(Arc<Member>, bool)> {
        grid.read(|state| {
            let token = state.tokens.find(&self.0, grid.clock.now())?;
            let member = state.members.with_web_access(token.member)?;
            Some((member, token.is_read_only))
        })
    }
}

fn ticket_holder(grid: &Arc<Grid>, request: &Request) -> Option<Arc<Member>> {
    let Query(DownloadTicket { ticket }) = Query::try_from_uri(request.uri()).ok()?;
    redeem(grid, &ticket, &Purpose::Download { path: request.uri().path().into() })
}

fn redeem(grid: &Arc<Grid>, secret: &str, purpose: &Purpose) -> Option<Arc<Member>> {
    grid.update(|state| {
        let member = state.tokens.redeem_pass(secret, purpose, grid.clock.now())?;
        state.members.with_web_access(member)
    })
}

fn unknown(cause: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, cause)
}

impl FromRequestParts<Arc<Web>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<Web>) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(|| unknown("this needs a login"))
    }
}

impl FromRequestParts<Arc<Web>> for Admin {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, web: &Arc<Web>) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, web).await?;
        if caller.member.role == Role::Admin { Ok(Self(caller)) } else { Err(caller.member.lacks_role().into()) }
    }
}

/// Trade the code of a one-time link for a browser's token.
#[utoipa::path(post, path = "/api/sign-in", tag = "login", security(()), responses((status = OK, body = SignedIn)))]
async fn sign_in(
    State(web): State<Arc<Web>>,
    Extension(peer): Extension<Peer>,
    Json(SignIn { code }): Json<SignIn>,
) -> Answer<SignedIn> {
    let member = redeem(&web.grid, &code, &Purpose::SignIn)
        .ok_or_else(|| unknown("that link has been used already, or is more than 5 minutes old"))?;
    let caller = peer.caller(&web.grid, member);
    let token = web.grid.update(|state| {
        let token = state.tokens.create_for_browser(caller.member.id, web.grid.clock.now());
        caller.record_token(state, Action::SignIn, &token, "");
        token
    });
    web.grid.durable().await;
    Ok(Json(SignedIn { token }))
}

/// Revoke the token that this request carries.
#[utoipa::path(post, path = "/api/sign-out", tag = "login", responses((status = NO_CONTENT)))]
async fn sign_out(caller: Caller, Extension(Bearer(secret)): Extension<Bearer>) -> StatusCode {
    let grid = &caller.grid;
    grid.update(|state| {
        caller.record_token(state, Action::SignOut, &secret, "");
        let own = state.tokens.find(&secret, grid.clock.now()).map(|token| token.id);
        state.tokens.remove(|token| Some(token.id) == own)
    });
    StatusCode::NO_CONTENT
}

/// Who the token acts for.
#[utoipa::path(get, path = "/api/me", tag = "login", responses((status = OK, body = Me)))]
async fn me(Caller { member, .. }: Caller) -> Json<Me> {
    Json(Me { name: member.name.clone(), role: member.role, version: env!("CARGO_PKG_VERSION") })
}

/// Get a ticket for one GET of one download, for a browser, which can send no header with it.
///
/// If the download would be refused, so is the ticket.
#[utoipa::path(post, path = "/api/tickets", tag = "login", responses((status = OK, body = DownloadTicket)))]
async fn issue_ticket(caller: Caller, Json(TicketRequest { path }): Json<TicketRequest>) -> Answer<DownloadTicket> {
    if path.len() > PATH_BYTES_MAX {
        return Err(Refusal::BadRequest(format!("no path is longer than {PATH_BYTES_MAX} bytes")).into());
    }
    check_download(&caller, &path)?;
    let (Caller { grid, member, .. }, purpose) = (caller, Purpose::Download { path });
    let ticket = grid.update(|state| state.tokens.issue_pass(member.id, purpose, grid.clock.now()))?;
    Ok(Json(DownloadTicket { ticket }))
}
