//! A zip that is written as a stream, and gets its index only if all went well.

use anyhow::{Result, ensure};
use gleaner_core::Hash;
use gleaner_core::units::MIB;
use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::SystemTime;
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{DateTime, ZipWriter};

/// The index stays in memory until the end. This is enough for about 400,000 files.
const INDEX_BYTES_MAX: u64 = 128 * MIB;
const INDEX_BYTES_PER_FILE: u64 = 300;
/// Deflating may make a file a little larger, and from 4 GiB it needs the 64-bit format.
const LARGE_FILE_BYTES: u64 = 3 << 30;

pub struct Archive<'a> {
    zip: ZipWriter<StreamWriter<Gate<'a>>>,
    options: SimpleFileOptions,
    names: HashSet<Hash>,
    index_bytes: u64,
}

/// A `ZipWriter` that is dropped writes its index, which would make a broken zip look whole.
struct Gate<'a> {
    out: &'a mut dyn Write,
    is_shut: &'a Cell<bool>,
}

impl Archive<'_> {
    pub fn write(out: &mut dyn Write, fill: impl FnOnce(&mut Archive) -> Result<()>) -> Result<()> {
        let is_shut = &Cell::new(false);
        // Some readers refuse a streamed entry that is not deflated.
        let options =
            SimpleFileOptions::default().compression_level(Some(1)).last_modified_time(now().unwrap_or_default());
        let zip = ZipWriter::new_stream(Gate { out, is_shut });
        let mut archive = Archive { zip, options, names: HashSet::new(), index_bytes: 0 };
        fill(&mut archive).inspect_err(|_| is_shut.set(true))?;
        archive.zip.finish()?;
        Ok(())
    }

    /// Takes exactly this many bytes.
    pub fn add(&mut self, path: &Path, is_executable: bool, bytes: u64, content: &mut dyn Read) -> Result<()> {
        let options = self.options.large_file(bytes >= LARGE_FILE_BYTES);
        self.start(path, options.unix_permissions(if is_executable { 0o755 } else { 0o644 }))?;
        ensure!(io::copy(&mut content.take(bytes), &mut self.zip)? == bytes, "{path:?} is cut short");
        Ok(())
    }

    /// For a file whose size is not known, but is under 4 GiB.
    pub fn create(&mut self, name: &str) -> Result<&mut dyn Write> {
        self.start(Path::new(name), self.options)?;
        Ok(&mut self.zip)
    }

    fn start(&mut self, path: &Path, options: SimpleFileOptions) -> Result<()> {
        let (wanted, mut copies) = (safe_name(path), 1);
        let mut name = wanted.clone();
        while !self.names.insert(Hash::of(name.as_bytes())) {
            copies = if copies == 1 { 2 } else { copies.max(self.names.len()) + 1 };
            name = format!("{wanted}~{copies}");
        }
        self.index_bytes += INDEX_BYTES_PER_FILE + name.len() as u64;
        ensure!(self.index_bytes <= INDEX_BYTES_MAX, "it has too many files for a zip; `gleaner job fetch` gets them");
        Ok(self.zip.start_file(name, options)?)
    }
}

/// A name that stays below the folder in which any system unpacks it.
fn safe_name(path: &Path) -> String {
    let safe_part = |(place, part): (usize, &std::ffi::OsStr)| {
        let is_unsafe =
            |letter: char| letter.is_control() || matches!(letter, '\\' | '/') || (letter == ':' && place == 0);
        let part = part.to_string_lossy().replace(is_unsafe, "_");
        // Windows drops the dots and spaces that end a name.
        if part.trim_matches(['.', ' ']).is_empty() { "_".repeat(part.len()) } else { part }
    };
    path.iter().enumerate().map(safe_part).collect::<Vec<_>>().join("/")
}

fn now() -> Option<DateTime> {
    let text = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let [month, day, hour, minute, second] = [5, 8, 11, 14, 17].map(|start| text[start..start + 2].parse().ok());
    DateTime::from_date_and_time(text[..4].parse().ok()?, month?, day?, hour?, minute?, second?).ok()
}

impl Write for Gate<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_shut.get() { Ok(bytes.len()) } else { self.out.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zipped(names: &[&str], bytes: u64) -> zip::result::ZipResult<Vec<String>> {
        let mut out = Vec::new();
        let _ = Archive::write(&mut out, |archive| {
            names.iter().try_for_each(|name| archive.add(Path::new(name), false, bytes, &mut &b"four"[..]))
        });
        let mut zip = zip::ZipArchive::new(io::Cursor::new(out))?;
        (0..zip.len()).map(|place| Ok(zip.by_index(place)?.name()?.into())).collect()
    }

    #[test]
    fn every_name_is_distinct_and_stays_in_its_folder() {
        let names = zipped(&["1/12:00 é.txt", "a/../.. /b", r"1/..\up", "1/.._up", "/etc/x", "C:/x", "a\nb"], 4);
        assert_eq!(names.unwrap(), ["1/12:00 é.txt", "a/__/___/b", "1/.._up", "1/.._up~2", "_/etc/x", "C_/x", "a_b"]);
    }

    #[test]
    fn a_zip_that_broke_off_cannot_be_opened() {
        assert!(zipped(&["short"], 5).is_err());
    }
}
