//! Ways into the dashboard. They are made only over QUIC, so that a stolen token cannot make another.

use super::caller::Caller;
use crate::server::audit::Action;
use crate::server::grid::State;
use crate::server::printable::printable;
use crate::server::tokens::{Purpose, Token};
use anyhow::{Result, ensure};
use gleaner_net::Refusal;
use gleaner_net::protocol::{Role, SignInLink, TokenStatus};
use std::time::Duration;

impl Caller {
    pub fn sign_in_link(&self) -> Result<SignInLink> {
        let absent = || Refusal::BadRequest("the coordinator has no dashboard, since it was given --no-web".into());
        let (site, now) = (self.grid.site.get().ok_or_else(absent)?, self.grid.clock.now());
        let pass = self.grid.update(|state| state.tokens.issue_pass(self.member.id, Purpose::SignIn, now))?;
        // A browser sends no fragment, so neither a log nor a link's preview can use it up.
        let url = format!("{}/#sign-in={pass}", site.origin);
        Ok(SignInLink { url, is_loopback: site.is_loopback, own_certificate: site.own_certificate.clone() })
    }

    pub fn create_token(&self, name: &str, is_read_only: bool, lifetime: Option<Duration>) -> Result<String> {
        let (member, now) = (self.member.id, self.grid.clock.now());
        self.grid.update(|state| {
            let secret = state.tokens.create_for_script(member, printable(name), is_read_only, lifetime, now)?;
            let terms = format!("{}{}", printable(name), if is_read_only { " (read-only)" } else { "" });
            self.record_token(state, Action::CreateToken, &secret, &terms);
            Ok(secret)
        })
    }

    pub fn tokens(&self) -> Vec<TokenStatus> {
        let mut tokens: Vec<_> = self.grid.read(|state| {
            let describe = |token: &Token| {
                Some(TokenStatus {
                    id: token.id,
                    name: token.name.clone().unwrap_or_else(|| "(a browser)".into()),
                    member: state.members.with_web_access(token.member)?.name.clone(),
                    read_only: token.is_read_only,
                    created_unix_ms: token.created_unix_ms,
                    expires_unix_ms: token.expiry_unix_ms,
                })
            };
            state.tokens.all(self.grid.clock.now()).filter(|token| self.manages(token)).filter_map(describe).collect()
        });
        tokens.sort_by_key(|token| token.id);
        tokens
    }

    pub fn revoke_token(&self, id: u64) -> Result<()> {
        self.grid.update(|state| {
            let was_there = state.tokens.remove(|token| token.id == id && self.manages(token));
            ensure!(was_there, Refusal::BadRequest(format!("you have no token {id}; see `gleaner token list`")));
            self.record(state, Action::RevokeToken, &format!("token {id}"), "");
            Ok(())
        })
    }

    /// The entry has the token's number, and not its secret.
    pub fn record_token(&self, state: &mut State, action: Action, secret: &str, detail: &str) {
        if let Some(id) = state.tokens.find(secret, self.grid.clock.now()).map(|token| token.id) {
            self.record(state, action, &format!("token {id}"), detail);
        }
    }

    fn manages(&self, token: &Token) -> bool {
        token.member == self.member.id || self.member.role == Role::Admin
    }
}
