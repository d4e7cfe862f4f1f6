//! Lists of comparisons that sort a column of keys, worked out at compile time.

/// Room for the 191 comparisons that sort 32 rows.
const PAIRS_MAX: usize = 192;

/// Pairs of rows. Each in turn is put in order.
pub struct Network {
    pairs: [(usize, usize); PAIRS_MAX],
    pub len: usize,
}

impl Network {
    const EMPTY: Self = Self { pairs: [(0, 0); PAIRS_MAX], len: 0 };

    /// Sorts any column.
    pub const fn sorter(rows: usize) -> Self {
        let mut network = Self::EMPTY;
        network.sort(0, rows);
        network
    }

    /// Sorts a bitonic column: one that rises and then falls, or a rotation of such a column.
    pub const fn bitonic_sorter(rows: usize) -> Self {
        let mut network = Self::EMPTY;
        network.sort_bitonic(0, rows);
        network
    }

    /// Any index will do, because constants are evaluated even in the branches that `unroll!` leaves out.
    pub const fn pair(&self, index: usize) -> (usize, usize) {
        self.pairs[index % PAIRS_MAX]
    }

    /// Batcher's odd-even merge sort for the next power of two, less the comparisons with rows that are missing.
    /// Going depth first keeps few rows in use at a time.
    const fn sort(&mut self, first: usize, rows: usize) {
        if rows > 1 {
            let half = rows.next_power_of_two() / 2;
            self.sort(first, half);
            self.sort(first + half, rows - half);
            self.merge(first, first + rows, half, 1);
        }
    }

    /// Merges every `stride`th row of two sorted runs, the second of which starts `half` rows after the first.
    const fn merge(&mut self, first: usize, end: usize, half: usize, stride: usize) {
        let mut row = first;
        if stride < half {
            self.merge(first, end, half, 2 * stride);
            self.merge(first + stride, end, half, 2 * stride);
            row += stride;
        }
        while row + stride < end {
            self.push(row, row + stride);
            row += 2 * stride;
        }
    }

    const fn sort_bitonic(&mut self, first: usize, rows: usize) {
        if rows % 2 == 1 {
            return self.sort(first, rows);
        }
        let half = rows / 2;
        let mut row = first;
        while row < first + half {
            self.push(row, row + half);
            row += 1;
        }
        self.sort_bitonic(first, half);
        self.sort_bitonic(first + half, half);
    }

    const fn push(&mut self, low_row: usize, high_row: usize) {
        self.pairs[self.len] = (low_row, high_row);
        self.len += 1;
    }
}
