//! Dealing byte records into buckets, each of which keeps the order of the input.
//!
//! The records' classes are laid out in order, and each splitter cuts inside its class of equal records.

use super::EncodedKeys;
use super::classifier::Classifier;
use super::records::Records;
use crate::collation::Entry;
use crate::{Collation, Splitters, Workspace};
use anyhow::{Result, ensure};
use gleaner_core::{Data, Sink};
use gleaner_keys::Keys;

/// Keys that are encoded at once, so that they are still in the nearest cache when they are classified.
const KEY_BATCH_BYTES: usize = 8 << 10;
/// Records are left where they lie if their stretches are this long on average, as in sorted input or with long lines.
const STRETCH_BYTES_MIN: usize = 32 << 10;

pub fn partition(
    collation: &Collation,
    splitters: &Splitters,
    input: &Data,
    output: &mut dyn Sink,
    workspace: &mut Workspace,
) -> Result<Vec<u64>> {
    ensure!(splitters.buckets() <= Splitters::BUCKETS_MAX, "too many splitters");
    let length = input.len() as usize;
    let records = Records::index(collation.format, workspace.records.load_padded(input)?, &mut workspace.offsets);
    let (classes, dealt) = workspace.spare.bytes(2 * records.count() + length)?.split_at_mut(2 * records.count());
    let classes: &mut [u16] = bytemuck::cast_slice_mut(classes);
    classify(collation, splitters, &records, &mut workspace.keys, classes);
    let dropped_class = 2 * splitters.len() + 1;
    if collation.unique {
        drop_repeats(classes, dropped_class);
    }

    let mut starts = vec![0; dropped_class + 2];
    for (number, &class) in classes.iter().enumerate() {
        starts[usize::from(class) + 1] += records.place(number).1;
    }
    for class in 1..starts.len() {
        starts[class] += starts[class - 1];
    }
    let kept = starts[dropped_class];
    let mut section_bytes = Splitters::section_bytes(cuts(collation, splitters, &starts).chain([kept]));
    // Records that have no keys are dealt rising, even if they are to fall.
    let is_backwards = collation.reverse && collation.keys.is_none();

    if let Some(dealt) = deal_stretches(input, &records, classes) {
        let mut sections = dealt.split(&section_bytes);
        if is_backwards {
            sections.reverse();
        }
        let lengths = sections.iter().map(Data::len).collect();
        if output.append_by_name(&sections.into_iter().collect()) {
            return Ok(lengths);
        }
    }
    for (number, &class) in classes.iter().enumerate() {
        let (start, length) = records.place(number);
        let target = &mut starts[usize::from(class)];
        dealt[*target..][..length].copy_from_slice(records.slice(start, length));
        *target += length;
    }
    let mut dealt = &dealt[..kept];
    if is_backwards {
        section_bytes.reverse();
        for &bytes in &section_bytes {
            output.write_all(dealt.split_off(dealt.len() - bytes as usize..).expect("the sections add up"))?;
        }
    } else {
        output.write_all(dealt)?;
    }
    Ok(section_bytes)
}

/// The input's stretches of one class, in the order of their classes. `None` if they are short.
fn deal_stretches(input: &Data, records: &Records, classes: &[u16]) -> Option<Data> {
    let (mut stretches, mut next) = (Vec::new(), 0);
    for run in classes.chunk_by(|left, right| left == right) {
        if stretches.len() >= input.len() as usize / STRETCH_BYTES_MIN {
            return None;
        }
        let ((start, _), (last, length)) = (records.place(next), records.place(next + run.len() - 1));
        stretches.push((run[0], start as u64..(last + length) as u64));
        next += run.len();
    }
    stretches.sort_by_key(|(class, _)| *class);
    Some(stretches.into_iter().map(|(_, range)| input.slice(range)).collect())
}

fn classify(
    collation: &Collation,
    splitters: &Splitters,
    records: &Records,
    keys: &mut EncodedKeys,
    classes: &mut [u16],
) {
    let classifier = Classifier::new(splitters);
    let Some(order) = &collation.keys else {
        return classifier.classify(records, |splitter, number| splitter.key[..].cmp(records.key(number)), classes);
    };
    let mut first = 0;
    while first < records.count() {
        let encode = |line: &[u8], encoded: &mut Vec<u8>| collation.encode_for_dealing(order, line, encoded);
        keys.fill(records.keys_from(first), KEY_BATCH_BYTES, encode);
        let entry = |number: usize| Entry { keys: keys.key(number), record: records.key(first + number) };
        let classes = &mut classes[first..][..keys.count()];
        classifier.classify(keys, |splitter, number| collation.compare(splitter.entry(), entry(number)), classes);
        first += keys.count();
    }
}

/// Keeps only the first record that equals each splitter, so that a very common key does not swell its bucket.
fn drop_repeats(classes: &mut [u16], dropped_class: usize) {
    let mut is_full = vec![false; dropped_class];
    for class in classes {
        if std::mem::replace(&mut is_full[usize::from(*class)], *class % 2 == 1) {
            *class = dropped_class as u16;
        }
    }
}

/// Where each splitter cuts, given where each class starts.
fn cuts(collation: &Collation, splitters: &Splitters, starts: &[usize]) -> impl Iterator<Item = usize> {
    splitters.runs().flat_map(move |run| {
        let equal_class = 2 * run.start + 1;
        splitters[run].iter().map(move |splitter| {
            // A class is cut inside only if all its records are the splitter's own.
            let record = if collation.keys.is_some() { &splitter.line } else { &splitter.key };
            let record_bytes = (record.len() + collation.format.terminator_bytes()).max(1);
            let equal = (starts[equal_class + 1] - starts[equal_class]) / record_bytes;
            starts[equal_class] + splitter.equal_keys_below(equal) * record_bytes
        })
    })
}
