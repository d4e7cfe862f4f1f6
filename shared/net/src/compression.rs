//! Compressing only while that is faster than sending plain bytes.

use anyhow::Result;
use parking_lot::Mutex;
use std::time::Instant;

const LEVEL: i32 = 1;
/// What level 1 does with text on one core, until this machine has been measured.
const FIRST_SPEED_BYTES_PER_SECOND: f64 = 400e6;
/// How many frames go plain after one that did not shrink by a tenth.
const PAUSE_FRAMES: u32 = 32;
/// Smaller frames take no time to send, and say nothing about the compressor's speed.
const FRAME_BYTES_MIN: usize = 1024;

/// What one connection has learnt about its data and its processor.
pub struct Compression(Mutex<Experience>);

struct Experience {
    bytes_per_second: f64,
    frames_to_skip: u32,
}

impl Default for Compression {
    fn default() -> Self {
        Self(Mutex::new(Experience { bytes_per_second: FIRST_SPEED_BYTES_PER_SECOND, frames_to_skip: 0 }))
    }
}

impl Compression {
    /// Returns something shorter, or `None` if the frame should go plain.
    pub fn pack(&self, plain: &[u8], link_bytes_per_second: f64) -> Result<Option<Vec<u8>>> {
        {
            let mut experience = self.0.lock();
            // Compressing overlaps sending, so it pays as soon as it outruns the link.
            if plain.len() < FRAME_BYTES_MIN || link_bytes_per_second > experience.bytes_per_second {
                return Ok(None);
            }
            if experience.frames_to_skip > 0 {
                experience.frames_to_skip -= 1;
                return Ok(None);
            }
        }
        let start = Instant::now();
        let packed = zstd::bulk::compress(plain, LEVEL)?;
        let mut experience = self.0.lock();
        if packed.len() > plain.len() / 10 * 9 {
            experience.frames_to_skip = PAUSE_FRAMES;
            return Ok(None);
        }
        let measured = plain.len() as f64 / start.elapsed().as_secs_f64().max(1e-9);
        experience.bytes_per_second += (measured - experience.bytes_per_second) / 16.0;
        Ok(Some(packed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLOW_LINK: f64 = 1e6;

    #[test]
    fn text_is_compressed_on_a_slow_link_and_not_on_a_fast_one() {
        let text = b"the same few words ".repeat(1000);
        let packed = Compression::default().pack(&text, SLOW_LINK).unwrap().unwrap();
        assert_eq!(zstd::bulk::decompress(&packed, text.len()).unwrap(), text);
        assert_eq!(Compression::default().pack(&text, 3e9).unwrap(), None);
    }

    #[test]
    fn noise_goes_plain_and_pauses_the_compressor() {
        let (compression, text, mut noise) = (Compression::default(), vec![b'a'; 5000], vec![0; 5000]);
        fastrand::Rng::with_seed(1).fill(&mut noise);
        assert_eq!(compression.pack(&noise, SLOW_LINK).unwrap(), None);
        let is_plain = |_: &u32| compression.pack(&text, SLOW_LINK).unwrap().is_none();
        assert_eq!((0..1000).take_while(is_plain).count() as u32, PAUSE_FRAMES);
    }
}
