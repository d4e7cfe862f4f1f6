//! The tokens in one place of one instance.

use std::collections::BTreeMap;

use super::Id;
use crate::net::Place;
use crate::value::Value;

#[derive(Clone)]
pub struct Token {
    pub value: Value,
    /// With what the place spends on it.
    pub bytes: u32,
    /// The unfinished firings that read it.
    readers: u32,
}

impl Token {
    /// Gives the value the place's type.
    pub fn new(value: Value, place: &Place) -> Result<Self, String> {
        let (value, bytes) = place.kind.admit(value)?;
        Ok(Self { value, bytes: (bytes + place.token_bytes).try_into().unwrap_or(u32::MAX), readers: 0 })
    }

    pub fn is_being_read(&self) -> bool {
        self.readers > 0
    }

    pub fn is_available(&self, to_read: bool) -> bool {
        to_read || !self.is_being_read()
    }
}

#[derive(Default)]
pub struct Marking {
    tokens: BTreeMap<Id, Token>,
    being_read: usize,
    pub bytes: u64,
    /// Rises whenever the oldest available tokens may have become others.
    pub version: u64,
}

impl Marking {
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn available(&self, to_read: bool) -> usize {
        self.tokens.len() - if to_read { 0 } else { self.being_read }
    }

    pub fn get(&self, id: Id) -> Option<&Token> {
        self.tokens.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &Token)> {
        self.tokens.iter().map(|(id, token)| (*id, token))
    }

    pub fn first_from(&self, id: Id) -> Option<Id> {
        self.tokens.range(id..).next().map(|(id, _)| *id)
    }

    pub fn insert(&mut self, id: Id, token: Token) {
        self.bytes += u64::from(token.bytes);
        self.tokens.insert(id, token);
    }

    pub fn remove(&mut self, id: Id) -> Option<Token> {
        self.tokens.remove(&id).inspect(|token| self.bytes -= u64::from(token.bytes))
    }

    pub fn add_reader(&mut self, id: Id) -> Option<&Token> {
        let token = self.tokens.get_mut(&id)?;
        self.being_read += usize::from(token.readers == 0);
        token.readers += 1;
        Some(token)
    }

    /// Returns whether it was the last.
    pub fn remove_reader(&mut self, id: Id) -> bool {
        let Some(token) = self.tokens.get_mut(&id) else { return false };
        token.readers -= 1;
        self.being_read -= usize::from(token.readers == 0);
        token.readers == 0
    }
}
