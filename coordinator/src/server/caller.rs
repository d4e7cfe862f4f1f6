//! A member on whose behalf something is done, whether the request came by QUIC or from the web.

use super::grid::Grid;
use super::members::Member;
use std::sync::Arc;

/// Its transport has checked its role, and acknowledges a change only after [`Grid::durable`].
#[derive(Clone)]
pub struct Caller {
    pub grid: Arc<Grid>,
    pub member: Arc<Member>,
}
