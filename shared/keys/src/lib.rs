//! Sort keys within lines, and sorting by them.
