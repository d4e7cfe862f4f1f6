//! Verifying and drawing place/transition nets.
