//! What `gleaner invite` does.

use crate::server::requests::caller::Caller;
use crate::server::web::Web;
use crate::server::web::exchange::{Answer, Json};
use crate::server::web::login::Admin;
use anyhow::Result;
use gleaner_core::bad_input;
use gleaner_net::protocol::Role;
use gleaner_net::{Coordinator, Invite, parse_host};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Default, PartialEq, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct InviteOptions {
    /// `worker` by default.
    role: Option<Role>,
    /// How many can join with it. 1 by default.
    uses: Option<u32>,
    /// How long it is good for, such as `90s`, `12h` or `30d`. `7d` by default.
    expires: Option<String>,
    /// The name of whoever joins. By default the PC's name, or the user's.
    name: Option<String>,
    /// Each `HOST[:PORT]` at which the coordinator is reached. By default its machine's name and addresses.
    addresses: Vec<String>,
    /// Each `HOST[:PORT]` of a relay to connect through. They are tried in turn, and then the coordinator.
    relays: Vec<String>,
    /// Lets the PCs update themselves to releases signed with this key.
    release_key: Option<String>,
    /// Give the address and fingerprint for Group Policy instead. PCs that use them await approval.
    no_secret: bool,
}

#[derive(Serialize, ToSchema)]
struct NewInvite {
    /// What `gleaner invite` prints.
    invite: String,
}

pub fn routes() -> OpenApiRouter<Arc<Web>> {
    OpenApiRouter::new().routes(routes!(create_invite))
}

/// Make an invite for PCs or people. It is shown only this once.
#[utoipa::path(post, path = "/api/invites", tag = "workers", responses((status = OK, body = NewInvite)))]
async fn create_invite(Admin(caller): Admin, Json(options): Json<InviteOptions>) -> Answer<NewInvite> {
    Ok(Json(NewInvite { invite: options.print(&caller)? }))
}

impl InviteOptions {
    fn print(mut self, caller: &Caller) -> Result<String> {
        let take = |hosts: &mut Vec<String>| hosts.drain(..).map(|text| parse_host(&text)).collect::<Result<Vec<_>>>();
        let (hosts, relays, role) =
            (take(&mut self.addresses)?, take(&mut self.relays)?, self.role.unwrap_or(Role::Worker));
        let addresses = caller.grid.addresses.get().cloned().unwrap_or_default();
        let coordinator =
            Coordinator::at(addresses, caller.grid.authority.fingerprint()).reached_at(&hosts).via(&relays);
        coordinator.require_use_by(role)?;
        if self.no_secret {
            let is_alone = self == Self { no_secret: true, ..Self::default() };
            return is_alone
                .then(|| coordinator.settings())
                .ok_or_else(|| bad_input!("no_secret goes only with addresses and relays"));
        }
        let lifetime = humantime::parse_duration(self.expires.as_deref().unwrap_or("7d"))
            .map_err(|_| bad_input!("the expiry is not a time such as 12h or 30d"))?;
        let release_key = self.release_key.map(|key| key.trim().parse()).transpose();
        let release_key = release_key.map_err(|error| bad_input!("the release key is wrong: {error}"))?;
        let uses = Some(self.uses.unwrap_or(1)).filter(|uses| *uses > 0);
        let uses = uses.ok_or_else(|| bad_input!("an invite needs at least 1 use"))?;
        let secret = caller.invite(role, uses, lifetime, self.name)?;
        Ok(Invite { coordinator, release_key, secret }.to_string())
    }
}
