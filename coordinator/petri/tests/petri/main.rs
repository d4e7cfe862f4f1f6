//! One test program, because each takes long to link.

mod drawing;
mod families;
mod naive;
mod nets;
mod pnml;
mod random;
mod workflows;
