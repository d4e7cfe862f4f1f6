//! Every kernel that this CPU can run, against the standard library.

use fastrand::Rng;
use gleaner_vector::Kernel;

const SIGN: u64 = 1 << 63;
const EXTREMES: [u64; 7] = [0, 1, SIGN - 1, SIGN, SIGN + 1, u64::MAX - 1, u64::MAX];
const LONG_LENGTHS: [usize; 7] = [1023, 1024, 1025, 4095, 4096, 10_007, 70_001];
/// Surrounds each slice under test, to catch stray writes.
const GUARD: u64 = 0x5a5a_5a5a_5a5a_5a5a;

/// Makes the key at an index, given the length.
type Shape = fn(&mut Rng, u64, u64) -> u64;

const SHAPES: [(&str, Shape); 14] = [
    ("random", |rng, _, _| rng.u64(..)),
    ("sorted", |_, index, _| index),
    ("reversed", |_, index, _| u64::MAX - index),
    ("organ pipe", |_, index, len| index.min(len - index)),
    ("sawtooth", |_, index, _| index % 64),
    ("all zero", |_, _, _| 0),
    ("all greatest", |_, _, _| u64::MAX),
    ("nearly all equal", |rng, _, _| if rng.u8(..) == 0 { rng.u64(..) } else { SIGN }),
    ("few distinct", |rng, _, _| rng.u64(..5) << 61),
    ("skewed", |rng, _, _| rng.u64(..) >> rng.u32(..64)),
    ("extremes", |rng, _, _| EXTREMES[rng.usize(..EXTREMES.len())]),
    ("around the sign bit", |rng, _, len| SIGN - len / 2 + rng.u64(..len)),
    ("narrow", |rng, _, _| (77 << 56) + rng.u64(..1 << 56)),
    ("text", |rng, _, _| rng.u64(..) & 0x0303_0303_0303_0303),
];

#[test]
fn the_portable_kernel_comes_last() {
    assert_eq!(Kernel::available().last().map(|kernel| kernel.name()), Some("portable"));
}

#[test]
fn sort_orders_the_keys() {
    for_each_case(|kernel, keys, rng, case| {
        assert!(guarded(keys, rng, |keys| kernel.sort(keys)) == sorted(keys), "{case}");
    });
}

#[test]
fn sort_fits_a_small_stack() {
    let sort = || {
        let keys = make(|rng, _, _| rng.u64(..), 1_000_000, &mut Rng::with_seed(1));
        let expected = sorted(&keys);
        for kernel in Kernel::available() {
            let mut keys = keys.clone();
            kernel.sort(&mut keys);
            assert!(keys == expected, "{}", kernel.name());
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(sort).unwrap().join().unwrap();
}

#[test]
fn partition_puts_the_keys_below_the_pivot_first() {
    for_each_case(|kernel, keys, rng, case| {
        let expected = sorted(keys);
        for pivot in [rng.choice(keys).copied().unwrap_or(0), EXTREMES[rng.usize(..EXTREMES.len())]] {
            let mut low_count = 0;
            let mut split = guarded(keys, rng, |keys| low_count = kernel.partition(keys, pivot));
            assert_eq!(low_count, expected.partition_point(|&key| key < pivot), "{case}, pivot {pivot}");
            split[..low_count].sort_unstable();
            split[low_count..].sort_unstable();
            assert!(split == expected, "{case}, pivot {pivot}");
        }
    });
}

#[test]
fn merge_joins_two_runs() {
    for_each_case(|kernel, keys, rng, case| {
        let expected = sorted(keys);
        for cut in [0, rng.usize(..=keys.len()), keys.len()] {
            let (left, right) = (sorted(&keys[..cut]), sorted(&keys[cut..]));
            let merged = guarded(&vec![GUARD; keys.len()], rng, |out| kernel.merge(&left, &right, out));
            assert!(merged == expected, "{case}, cut at {cut}");
        }
    });
}

#[test]
#[should_panic(expected = "as long as both runs")]
fn merge_refuses_an_output_of_the_wrong_length() {
    Kernel::available()[0].merge(&[1], &[2], &mut [0]);
}

fn for_each_case(check: impl Fn(Kernel, &[u64], &mut Rng, &str)) {
    for len in (0..=600).chain(LONG_LENGTHS) {
        let mut rng = Rng::with_seed(len as u64);
        for (name, shape) in SHAPES {
            let keys = make(shape, len, &mut rng);
            for kernel in Kernel::available() {
                check(kernel, &keys, &mut rng, &format!("{} kernel, {len} keys, {name}", kernel.name()));
            }
        }
    }
}

fn make(shape: Shape, len: usize, rng: &mut Rng) -> Vec<u64> {
    (0..len as u64).map(|index| shape(rng, index, len as u64)).collect()
}

/// Runs `work` on a copy of the keys at a random alignment, and checks that it wrote nothing around them.
fn guarded(keys: &[u64], rng: &mut Rng, work: impl FnOnce(&mut [u64])) -> Vec<u64> {
    let guard = vec![GUARD; rng.usize(64..72)];
    let mut memory = [&guard, keys, &guard].concat();
    let inside = guard.len()..guard.len() + keys.len();
    work(&mut memory[inside.clone()]);
    assert!(memory.starts_with(&guard) && memory.ends_with(&guard), "a write strayed outside {} keys", keys.len());
    memory[inside].to_vec()
}

fn sorted(keys: &[u64]) -> Vec<u64> {
    let mut keys = keys.to_vec();
    keys.sort_unstable();
    keys
}
