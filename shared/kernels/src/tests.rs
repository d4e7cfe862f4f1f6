//! Every procedure, in every format and on every kernel, against the standard library's sort.

mod keyed;

use crate::{Check, Checker, Format, Procedure, Splitters, Workspace, WrongOutput};
use fastrand::Rng;
use gleaner_core::{Data, Pager};
use gleaner_vector::Kernel;

const FORMATS: [Format; 7] = [
    Format::Lines,
    Format::U64,
    Format::I64,
    Format::F64,
    Format::Record { length: 1, key_length: 1 },
    Format::Record { length: 100, key_length: 10 },
    Format::Record { length: 300, key_length: 3 },
];

#[derive(Clone, Copy, Debug)]
enum Shape {
    Random,
    AwkwardBytes,
    SharedPrefix,
    FewDistinct,
    OneCommon,
    AllEqual,
    Sorted,
}

const SHAPES: [Shape; 7] = {
    use Shape::*;
    [Random, AwkwardBytes, SharedPrefix, FewDistinct, OneCommon, AllEqual, Sorted]
};

fn records(format: Format, shape: Shape, count: usize, random: &mut Rng) -> Vec<Vec<u8>> {
    let record = |random: &mut Rng| {
        let length = format.record_bytes().unwrap_or_else(|| match shape {
            Shape::SharedPrefix => 290 + random.usize(..12),
            _ => random.usize(..40) * random.usize(..3),
        });
        let mut byte = |place: usize| match shape {
            Shape::AwkwardBytes => [0, 0, 1, 0x7f, 0xf8, 0xff, 0xff][random.usize(..7)],
            Shape::SharedPrefix if place + 6 < length && random.u32(..5000) > 0 => b'p',
            _ => random.u8(..),
        };
        let mut record: Vec<u8> = (0..length).map(&mut byte).collect();
        if format == Format::Lines {
            record.retain(|&byte| byte != b'\n');
            record.push(b'\n');
        }
        record
    };
    let common: Vec<_> = (0..5).map(|_| record(random)).collect();
    let records = (0..count).map(|_| match shape {
        Shape::FewDistinct => common[random.usize(..5)].clone(),
        Shape::OneCommon if random.u8(..10) < 7 => common[0].clone(),
        Shape::AllEqual => common[0].clone(),
        _ => record(random),
    });
    if matches!(shape, Shape::Sorted) { sorted(format, records.collect()) } else { records.collect() }
}

fn sorted(format: Format, mut records: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let word = |record: &[u8]| <[u8; 8]>::try_from(record).unwrap();
    records.sort_unstable_by(|a, b| match format {
        Format::Lines => a[..a.len() - 1].cmp(&b[..b.len() - 1]),
        Format::U64 => u64::from_le_bytes(word(a)).cmp(&u64::from_le_bytes(word(b))),
        Format::I64 => i64::from_le_bytes(word(a)).cmp(&i64::from_le_bytes(word(b))),
        Format::F64 => f64::from_le_bytes(word(a)).total_cmp(&f64::from_le_bytes(word(b))),
        Format::Record { .. } => a.cmp(b),
    });
    records
}

fn workspace(kernel: Kernel, memory_bytes: u64) -> Workspace {
    Workspace::with_kernel(kernel, memory_bytes, Pager::new(1 << 20, std::env::temp_dir()))
}

/// The sections of all outputs, in order.
fn run(procedure: &Procedure, inputs: &[&[u8]], workspace: &mut Workspace) -> Vec<Vec<u8>> {
    let inputs: Vec<Data> = inputs.iter().map(|input| input.to_vec().into()).collect();
    let mut outputs = vec![Vec::new(); inputs.len()];
    let lengths = procedure.run(&inputs, &mut outputs, workspace).unwrap();
    let mut sections = Vec::new();
    for (output, lengths) in outputs.into_iter().zip(lengths) {
        assert_eq!(output.len() as u64, lengths.iter().sum::<u64>());
        sections.extend(Data::from(output).split(&lengths).iter().map(|data| data.read(0..data.len()).unwrap()));
    }
    sections
}

fn for_each_case(counts: &[usize], mut test: impl FnMut(Format, Vec<Vec<u8>>, &mut Workspace, String)) {
    let mut random = Rng::with_seed(7);
    for kernel in Kernel::available() {
        let mut workspace = workspace(kernel, 1 << 30);
        for (format, shape) in FORMATS.into_iter().flat_map(|format| SHAPES.map(|shape| (format, shape))) {
            for &count in counts {
                let case = format!("{count} {format} {shape:?} on {}", kernel.name());
                test(format, records(format, shape, count, &mut random), &mut workspace, case);
            }
        }
    }
}

#[test]
fn sorting_agrees_with_the_standard_library() {
    for_each_case(&[0, 1, 2, 3, 17, 300, 5000], |format, records, workspace, case| {
        let output = run(&Procedure::Sort(format.into()), &[&records.concat()], workspace);
        assert!(output == [sorted(format, records).concat()], "{case}");
    });
}

#[test]
fn input_larger_than_memory_is_sorted_in_runs() {
    let mut random = Rng::with_seed(8);
    for format in FORMATS {
        let count = 2_000_000 / format.record_bytes().unwrap_or(20).max(10);
        let records = records(format, Shape::OneCommon, count, &mut random);
        let output =
            run(&Procedure::Sort(format.into()), &[&records.concat()], &mut workspace(Kernel::available()[0], 0));
        assert!(output == [sorted(format, records).concat()], "{format}");
    }
}

#[test]
fn lines_larger_than_memory_are_sorted_wherever_they_stand() {
    let long = |last: u8| [vec![b'm'; 700_000], vec![last, b'\n']].concat();
    let mut lines = vec![long(b'b'), b"z\n".to_vec(), long(b'a'), b"\n".to_vec(), long(b'a'), b"m\n".to_vec()];
    for _ in 0..lines.len() {
        lines.rotate_left(1);
        for memory_bytes in [0, 1 << 30] {
            let mut workspace = workspace(Kernel::available()[0], memory_bytes);
            let output = run(&Procedure::Sort(Format::Lines.into()), &[&lines.concat()], &mut workspace);
            assert!(output == [sorted(Format::Lines, lines.clone()).concat()]);
        }
    }
}

#[test]
fn sorted_buckets_join_into_the_sorted_input_and_are_balanced() {
    for_each_case(&[1, 9, 8000], |format, records, workspace, case| {
        let input = records.concat();
        let splitters = Splitters::choose(&format.into(), &input.clone().into(), 13, 1 << 30).unwrap();
        let buckets = run(&Procedure::Partition(format.into(), splitters), &[&input], workspace);
        assert_eq!(buckets.len(), 13);
        let largest = buckets.iter().map(Vec::len).max().unwrap();
        assert!(records.len() < 1000 || largest < input.len() / 13 * 3 / 2, "{case}: {largest} of {}", input.len());
        let output: Vec<_> =
            buckets.iter().flat_map(|bucket| run(&Procedure::Sort(format.into()), &[bucket], workspace)).collect();
        assert!(output.concat() == sorted(format, records).concat(), "{case}");
    });
}

#[test]
fn a_merge_keeps_the_record_count_of_each_side() {
    let mut random = Rng::with_seed(9);
    for_each_case(&[0, 1, 2, 9000], |format, records, best, case| {
        let cut = random.usize(..=records.len());
        let [first, second] = [&records[..cut], &records[cut..]].map(|side| sorted(format, side.to_vec()).concat());
        let outputs = run(&Procedure::Merge(format.into()), &[&first, &second], &mut workspace(best.kernel, 0));
        let expected = sorted(format, records);
        assert!(outputs == [expected[..cut].concat(), expected[cut..].concat()], "{case}");
    });
}

fn check(format: Format, inputs: &[&[Vec<u8>]], outputs: &[&[Vec<u8>]], step: usize) -> Result<(), WrongOutput> {
    let inputs: Vec<Data> = inputs.iter().map(|input| input.concat().into()).collect();
    let mut checker = Checker::new(Check::SortedPermutation(format.into()), &inputs, [0x1234_5678_9abc, 99]).unwrap();
    for output in outputs {
        output.concat().chunks(step).for_each(|bytes| checker.update(bytes));
        checker.end_output()?;
    }
    checker.finish()
}

#[test]
fn the_check_passes_the_right_output_and_names_each_kind_of_wrong_one() {
    let mut random = Rng::with_seed(10);
    for (format, step) in FORMATS.into_iter().flat_map(|format| [1, 7, 1000].map(|step| (format, step))) {
        let input = records(format, Shape::Random, 60, &mut random);
        let right = sorted(format, input.clone());
        let verdict =
            |lower: &[Vec<u8>], upper: &[Vec<u8>]| check(format, &[&input[..20], &input[20..]], &[lower, upper], step);
        assert_eq!(verdict(&right[..20], &right[20..]), Ok(()));
        assert_eq!(verdict(&right[..21], &right[21..]), Err(WrongOutput::WronglyDivided));
        assert_eq!(verdict(&right[..20], &right[21..]), Err(WrongOutput::NotAPermutation));
        assert_eq!(verdict(&right[..20], &[&right[20..], &[vec![1]]].concat()), Err(WrongOutput::NotAPermutation));
        for place in (1..60).filter(|&place| right[place - 1] != right[place]) {
            let mut wrong = right.clone();
            wrong.swap(place - 1, place);
            assert_eq!(verdict(&wrong[..20], &wrong[20..]), Err(WrongOutput::Unsorted), "{format} at {place}");
            wrong[place] = right[place].clone();
            assert_eq!(verdict(&wrong[..20], &wrong[20..]), Err(WrongOutput::NotAPermutation), "{format} at {place}");
        }
    }
}
