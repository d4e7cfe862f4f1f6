//! What lets a browser or a script act for a member. Only hashes are kept, so the stored state lets nobody in.

use super::storage::records::{Records, Table};
use anyhow::Result;
use gleaner_core::{Hash, MemberId, show_code};
use gleaner_net::{Refusal, random_bytes};
use gleaner_scheduler::{Change, Moment};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::time::Duration;

/// For each member, of scripts' tokens, of browsers', and of passes.
const EACH_KIND_MAX: usize = 100;
const BROWSER_LIFETIME: Duration = Duration::from_hours(30 * 24);
const PASS_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct Tokens {
    tokens: HashMap<Hash, Token>,
    passes: HashMap<Hash, Pass>,
    /// So that a late `token revoke` cannot hit a newer token.
    last_id: u64,
    pub unsaved: Vec<Change>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Token {
    pub id: u64,
    pub member: MemberId,
    /// A browser's has none.
    pub name: Option<String>,
    pub is_read_only: bool,
    pub created_unix_ms: u64,
    pub expiry_unix_ms: Option<u64>,
}

/// A secret that travels in a URL, and so is good for one thing, once, and briefly.
struct Pass {
    member: MemberId,
    purpose: Purpose,
    expires_at: Duration,
}

#[derive(PartialEq)]
pub enum Purpose {
    SignIn,
    Download { path: String },
}

impl Tokens {
    pub fn load(records: &Records) -> Result<Self> {
        let last_id = records.load::<(), u64>(Table::LastToken)?.pop().map_or(0, |((), id)| id);
        Ok(Self { tokens: records.load(Table::Tokens)?.into_iter().collect(), last_id, ..Self::default() })
    }

    pub fn all(&self, now: Moment) -> impl Iterator<Item = &Token> {
        self.tokens.values().filter(move |token| token.is_good(now))
    }

    pub fn find(&self, secret: &str, now: Moment) -> Option<&Token> {
        self.tokens.get(&Hash::of(secret.as_bytes())).filter(|token| token.is_good(now))
    }

    /// Returns its secret.
    pub fn create_for_script(
        &mut self,
        member: MemberId,
        name: String,
        is_read_only: bool,
        lifetime: Option<Duration>,
        now: Moment,
    ) -> Result<String, Refusal> {
        if self.all(now).filter(|token| token.member == member && token.name.is_some()).count() >= EACH_KIND_MAX {
            let cause = format!("you have {EACH_KIND_MAX} tokens already; `gleaner token revoke` makes room");
            return Err(Refusal::BadRequest(cause));
        }
        Ok(self.add(member, Some(name), is_read_only, lifetime, now))
    }

    /// Past the limit, the browser that signed in first is signed out.
    pub fn create_for_browser(&mut self, member: MemberId, now: Moment) -> String {
        let browsers = || self.all(now).filter(|token| token.member == member && token.name.is_none());
        let oldest = browsers().map(|token| token.id).min().filter(|_| browsers().count() >= EACH_KIND_MAX);
        self.remove(|token| Some(token.id) == oldest);
        self.add(member, None, false, Some(BROWSER_LIFETIME), now)
    }

    /// Returns whether there was any.
    pub fn remove(&mut self, is_meant: impl Fn(&Token) -> bool) -> bool {
        let unsaved_before = self.unsaved.len();
        self.unsaved
            .extend(self.tokens.extract_if(|_, token| is_meant(token)).map(|(key, _)| Table::Tokens.delete(&key)));
        self.unsaved.len() > unsaved_before
    }

    pub fn issue_pass(&mut self, member: MemberId, purpose: Purpose, now: Moment) -> Result<String, Refusal> {
        self.passes.retain(|_, pass| pass.expires_at > now.uptime);
        if self.passes.values().filter(|pass| pass.member == member).count() >= EACH_KIND_MAX {
            return Err(Refusal::Unable(format!("you have {EACH_KIND_MAX} unused links; wait a few minutes")));
        }
        let secret = show_code(&random_bytes::<20>());
        self.passes
            .insert(Hash::of(secret.as_bytes()), Pass { member, purpose, expires_at: now.uptime + PASS_LIFETIME });
        Ok(secret)
    }

    pub fn redeem_pass(&mut self, secret: &str, purpose: &Purpose, now: Moment) -> Option<MemberId> {
        let pass = self.passes.remove(&Hash::of(secret.as_bytes()))?;
        (pass.purpose == *purpose && pass.expires_at > now.uptime).then_some(pass.member)
    }

    fn add(
        &mut self,
        member: MemberId,
        name: Option<String>,
        is_read_only: bool,
        lifetime: Option<Duration>,
        now: Moment,
    ) -> String {
        self.remove(|token| !token.is_good(now));
        self.last_id += 1;
        let expiry_unix_ms = lifetime.map(|lifetime| now.unix_ms_after(lifetime));
        let token =
            Token { id: self.last_id, member, name, is_read_only, created_unix_ms: now.unix_ms, expiry_unix_ms };
        // The prefix lets a scanner for leaked secrets know it.
        let secret = format!("gleaner_{}", show_code(&random_bytes::<20>()));
        let key = Hash::of(secret.as_bytes());
        self.unsaved.extend([Table::Tokens.put(&key, &token), Table::LastToken.put(&(), &self.last_id)]);
        self.tokens.insert(key, token);
        secret
    }
}

impl Token {
    fn is_good(&self, now: Moment) -> bool {
        self.expiry_unix_ms.is_none_or(|expiry| now.unix_ms < expiry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANN: MemberId = MemberId(1);

    fn after(time: Duration) -> Moment {
        Moment { uptime: time, unix_ms: time.as_millis() as u64 }
    }

    #[test]
    fn a_pass_is_good_once_briefly_and_for_its_purpose() {
        let (mut tokens, start) = (Tokens::default(), Moment::default());
        let [used, late, misused] = [(); 3].map(|()| tokens.issue_pass(ANN, Purpose::SignIn, start).unwrap());
        assert_eq!(tokens.redeem_pass(&used, &Purpose::SignIn, start), Some(ANN));
        assert_eq!(tokens.redeem_pass(&used, &Purpose::SignIn, start), None);
        assert_eq!(tokens.redeem_pass(&late, &Purpose::SignIn, after(PASS_LIFETIME)), None);
        assert_eq!(tokens.redeem_pass(&misused, &Purpose::Download { path: "/".into() }, start), None);
    }

    #[test]
    fn browsers_expire_and_make_way_but_scripts_are_refused() {
        let (mut tokens, start) = (Tokens::default(), Moment::default());
        let scripts = (0..=EACH_KIND_MAX).map(|_| tokens.create_for_script(ANN, "x".into(), false, None, start));
        assert_eq!(scripts.filter(Result::is_err).count(), 1);
        let browsers: Vec<_> = (0..=EACH_KIND_MAX).map(|_| tokens.create_for_browser(ANN, start)).collect();
        assert!(tokens.find(&browsers[0], start).is_none() && tokens.find(&browsers[1], start).is_some());
        assert_eq!(tokens.all(after(BROWSER_LIFETIME)).count(), EACH_KIND_MAX);
    }
}
