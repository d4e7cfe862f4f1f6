//! Loops unrolled by hand. An array of vectors stays in registers only if every index is a constant, and the
//! optimiser gives up on loops as long as a sorting network.

/// Repeats the body for each constant index below a constant count, which is at most 32.
macro_rules! unroll {
    ($index:ident < $count:expr => $body:block) => {{
        const { assert!($count <= 32) };
        unroll!(@each $index, $count, $body,
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    }};
    (@each $index:ident, $count:expr, $body:block, $($value:literal)*) => {$({
        const $index: usize = $value;
        #[allow(unconditional_panic, clippy::out_of_bounds_indexing, reason = "they also see the omitted repeats")]
        if const { $index < $count } $body
    })*};
}

pub(super) use unroll;
