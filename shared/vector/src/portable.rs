//! Scalar routines for any CPU. None branches on a comparison of keys, which would be mispredicted half the time.

mod radix;

pub use radix::sort;

pub fn partition(keys: &mut [u64], pivot: u64) -> usize {
    let mut low_count = 0;
    for index in 0..keys.len() {
        let is_low = keys[index] < pivot;
        keys.swap(low_count, index);
        low_count += usize::from(is_low);
    }
    low_count
}

/// Works from both ends while neither run can run out, because the CPU overlaps the two chains of loads.
pub fn merge(left: &[u64], right: &[u64], out: &mut [u64]) {
    let (steps, len) = (left.len().min(right.len()), out.len());
    let (mut left_start, mut right_start, mut left_end, mut right_end) = (0, 0, left.len(), right.len());
    for step in 0..steps {
        let (a, b) = (left[left_start], right[right_start]);
        out[step] = a.min(b);
        left_start += usize::from(a <= b);
        right_start += usize::from(a > b);

        let (a, b) = (left[left_end - 1], right[right_end - 1]);
        out[len - 1 - step] = a.max(b);
        left_end -= usize::from(a > b);
        right_end -= usize::from(a <= b);
    }
    merge_forwards(&left[left_start..left_end], &right[right_start..right_end], &mut out[steps..len - steps]);
}

fn merge_forwards(left: &[u64], right: &[u64], out: &mut [u64]) {
    let (mut from_left, mut from_right) = (0, 0);
    while from_left < left.len() && from_right < right.len() {
        let (a, b) = (left[from_left], right[from_right]);
        out[from_left + from_right] = a.min(b);
        from_left += usize::from(a <= b);
        from_right += usize::from(a > b);
    }
    let rest = if from_left < left.len() { &left[from_left..] } else { &right[from_right..] };
    out[from_left + from_right..].copy_from_slice(rest);
}
