//! Scalar routines for any CPU. None branches on a comparison of keys, which would be mispredicted half the time.

pub fn partition(keys: &mut [u64], pivot: u64) -> usize {
    let mut low_count = 0;
    for index in 0..keys.len() {
        let is_low = keys[index] < pivot;
        keys.swap(low_count, index);
        low_count += usize::from(is_low);
    }
    low_count
}

pub fn merge(left: &[u64], right: &[u64], out: &mut [u64]) {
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
