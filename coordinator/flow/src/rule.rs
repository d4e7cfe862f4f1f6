//! A transition in the form that the engine fires.

use crate::command::Command;
use crate::expression::Expression;
use crate::inputs::Input;

#[derive(Debug)]
pub struct Rule {
    /// Those that it takes come first.
    pub variables: Vec<Variable>,
    pub groups: Vec<Group>,
    pub work: Work,
    /// Each with its place. They see the variables, followed by the results of the work.
    pub gives: Vec<(usize, Gift)>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub place: usize,
    pub is_read: bool,
    /// With a weight, the variable is a list of the oldest tokens.
    pub weight: Option<Expression>,
}

#[derive(Debug)]
pub enum Gift {
    Plain(u64),
    One(Expression),
    Each(Expression),
}

#[derive(Debug)]
pub enum Work {
    Nothing,
    Program { action: usize, command: Command },
    Step { action: usize, with: Vec<(String, Expression)> },
    Net { graph: usize, inputs: Vec<(Input, Gift)>, outputs: Vec<Output> },
}

/// A result of a sub-net.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    OnlyToken(usize),
    AllTokens(usize),
}

/// Variables that a guard, a weight or a common place ties together. Each group finds its tokens without the others,
/// so a token in one never causes a search in another.
#[derive(Debug, Default)]
pub struct Group {
    pub singles: Vec<Single>,
    /// The variables that have a weight.
    pub lists: Vec<usize>,
    /// The conjuncts of the guard that mention no list.
    pub conditions: Vec<Expression>,
    pub list_conditions: Vec<Expression>,
}

/// A variable of one token.
#[derive(Debug, Default)]
pub struct Single {
    pub variable: usize,
    /// The conjuncts that mention it alone.
    pub filters: Vec<Expression>,
    /// For each variable that it is joined with, its own sides of their equalities.
    pub keys: Vec<Vec<Expression>>,
    /// The order in which to choose tokens, starting from one of its own.
    pub plan: Vec<Choice>,
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub single: usize,
    pub join: Option<Join>,
}

/// Only the tokens whose key equals that of an earlier choice are candidates.
#[derive(Clone, Copy, Debug)]
pub struct Join {
    pub key: usize,
    pub earlier_choice: usize,
    pub earlier_key: usize,
}

/// A variable that draws on a place.
#[derive(Clone, Copy, Debug)]
pub struct Watcher {
    pub transition: usize,
    pub group: usize,
    /// `None` for a list.
    pub single: Option<usize>,
    pub is_read: bool,
    /// A guard looks at the oldest tokens, so losing one can enable the transition.
    pub inspects_oldest: bool,
}
