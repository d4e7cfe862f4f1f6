//! CEL expressions. The `cel` crate parses them. They are evaluated here, directly on tokens' values, with variables
//! found by position and every step and allocation counted.

mod arguments;
mod compare;
mod evaluate;
mod functions;
mod lists;
mod lower;
mod meter;
mod numbers;
mod operators;
mod syntax;
mod texts;
mod types;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use self::compare::hash_value;
pub use self::evaluate::{Evaluator, Frame};
use self::functions::Function;
pub use self::lower::Scope;
pub use self::meter::Meter;
use self::operators::Operator;
pub use self::syntax::Syntax;
use crate::kind::Kind;
use crate::value::{Value, shortened};

#[derive(Clone, Debug)]
pub struct Expression {
    node: Node,
    pub kind: Kind,
    /// Its location and text, which start its messages.
    origin: Arc<str>,
}

#[derive(Clone, Debug)]
enum Node {
    Literal(Value),
    Parameter(usize),
    Variable(usize),
    /// The variable of a macro, counted from the outermost.
    Local(usize),
    Apply(Operation, Vec<Node>),
}

#[derive(Clone, Debug)]
enum Operation {
    Field(String),
    Has(String),
    List,
    /// Keys and values alternate.
    Map,
    And,
    Or,
    Not,
    Negate,
    Conditional,
    Binary(Operator),
    Call(&'static Function),
    /// The operands are the collection, a condition and, for `Collect`, the item to keep.
    Loop(Loop),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Loop {
    All,
    Exists,
    ExistsOne,
    /// Both `map` and `filter`.
    Collect,
}

impl Expression {
    pub fn compile(syntax: &Syntax, scope: &Scope, location: &str) -> Result<Self, String> {
        let (node, kind) = lower::lower(&syntax.tree, scope)?;
        Ok(Self { node, kind, origin: format!("{location}: in `{}`", shortened(syntax.text.trim())).into() })
    }

    pub fn literal(value: Value, location: &str) -> Self {
        Self { kind: Kind::of(&value), node: Node::Literal(value), origin: location.into() }
    }

    pub fn variable(variable: usize, kind: Kind, location: &str) -> Self {
        Self { node: Node::Variable(variable), kind, origin: location.into() }
    }

    /// Its own value if that is a list, and otherwise a list of that one value.
    pub fn into_list(self) -> Self {
        let wrapped = Node::Apply(Operation::List, vec![self.node]);
        let node = Node::Apply(Operation::Call(&functions::FLATTEN), vec![wrapped]);
        Self { node, kind: Kind::list_of(self.kind.item().unwrap_or(self.kind)), origin: self.origin }
    }

    /// A message about its value.
    pub fn blame(&self, problem: &str) -> String {
        format!("{}: {problem}", self.origin)
    }

    pub fn variables(&self) -> BTreeSet<usize> {
        let mut variables = BTreeSet::new();
        self.node
            .visit(&mut |node| variables.extend(if let Node::Variable(index) = node { Some(index) } else { None }));
        variables
    }

    /// Its value, if that depends on nothing and is cheap to find.
    pub fn constant(&self) -> Option<Value> {
        let mut is_constant = true;
        self.node.visit(&mut |node| is_constant &= !matches!(node, Node::Variable(_) | Node::Parameter(_)));
        is_constant.then(|| Evaluator::new(Meter::for_constants()).evaluate(self, &Frame::default()).ok())?
    }

    /// The length of its list, if that is always the same.
    pub fn list_length(&self) -> Option<u64> {
        match &self.node {
            Node::Apply(Operation::List, items) => Some(items.len() as u64),
            _ => Some(self.constant()?.as_list()?.len() as u64),
        }
    }

    /// The operands of its outermost `&&`s.
    pub fn conjuncts(&self) -> Vec<Self> {
        match &self.node {
            Node::Apply(Operation::And, parts) => parts.iter().flat_map(|part| self.part(part).conjuncts()).collect(),
            _ => vec![self.clone()],
        }
    }

    pub fn sides_of_equality(&self) -> Option<[Self; 2]> {
        let Node::Apply(Operation::Binary(Operator::Equal), sides) = &self.node else { return None };
        Some([self.part(&sides[0]), self.part(&sides[1])])
    }

    fn part(&self, node: &Node) -> Self {
        Self { node: node.clone(), kind: Kind::Any, origin: self.origin.clone() }
    }
}

impl Node {
    fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Node)) {
        visitor(self);
        if let Self::Apply(_, operands) = self {
            operands.iter().for_each(|operand| operand.visit(visitor));
        }
    }
}
