//! lz4-java's blocks, which Spark writes by default before version 4.

use xxhash_rust::xxh32::xxh32;

use super::Block;
use super::blocks::copy;
use super::xxh32_lanes::{TEXTS, xxh32_of_each};

pub const MAGIC: &[u8] = b"LZ4Block";
pub const HEADER: usize = 21;
const SEED: u32 = 0x9747_b28c;
/// lz4-java keeps only these bits of a hash.
const CHECKSUM_BITS: u32 = 0x0fff_ffff;

fn le32(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

pub fn measure(header: &[u8]) -> Option<Block> {
    let (token, payload, text) = (
        header[8],
        le32(header, 9) as usize,
        le32(header, 13) as usize,
    );
    let fits = text <= 1 << (10 + (token & 0xf))
        && payload <= lz4_flex::block::get_maximum_output_size(text);
    (header.starts_with(MAGIC) && matches!(token >> 4, 1 | 2) && fits).then(|| Block {
        stored: HEADER + payload,
        text,
    })
}

/// `out` is as long as the block's text.
pub fn decode(block: &[u8], out: &mut [u8]) -> Option<usize> {
    unpack(block, out)?;
    has_checksum(block, hash(out)).then_some(out.len())
}

/// Decodes consecutive blocks, and hashes them side by side. `None` if any is damaged.
pub fn decode_all(mut bytes: &[u8], sizes: &[Block], mut out: &mut [u8]) -> Option<()> {
    for group in sizes.chunks(TEXTS) {
        let texts = out.split_off_mut(..group.iter().map(|size| size.text).sum())?;
        let (mut blocks, mut start) = (Vec::with_capacity(TEXTS), 0);
        for size in group {
            let (block, place) = (bytes.split_off(..size.stored)?, start..start + size.text);
            unpack(block, &mut texts[place.clone()])?;
            start = place.end;
            blocks.push((block, place));
        }
        let is_even = group.iter().all(|size| size.text * TEXTS == texts.len());
        let hashes = is_even.then(|| xxh32_of_each(texts, SEED)).flatten();
        for (at, (block, place)) in blocks.into_iter().enumerate() {
            let hash = hashes.map_or_else(|| hash(&texts[place]), |hashes| hashes[at]);
            has_checksum(block, hash).then_some(())?;
        }
    }
    Some(())
}

fn hash(text: &[u8]) -> u32 {
    if text.is_empty() {
        0
    } else {
        xxh32(text, SEED)
    }
}

fn unpack(block: &[u8], out: &mut [u8]) -> Option<()> {
    let payload = &block[HEADER..];
    let length = if block[8] >> 4 == 1 {
        copy(payload, out)?
    } else {
        lz4_flex::block::decompress_into(payload, out).ok()?
    };
    (length == out.len()).then_some(())
}

fn has_checksum(block: &[u8], hash: u32) -> bool {
    hash & CHECKSUM_BITS == le32(block, 17)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A block that holds `text` as it is, so that only its checksum can show damage.
    fn stored(text: &[u8]) -> Vec<u8> {
        let length = (text.len() as u32).to_le_bytes();
        let checksum = (hash(text) & CHECKSUM_BITS).to_le_bytes();
        [MAGIC, &[0x10], &length, &length, &checksum, text].concat()
    }

    #[test]
    fn a_changed_byte_is_found_in_any_block() {
        let lengths = [64, 64, 64, 64, 32, 96, 64, 64, 50, 0];
        let texts = lengths
            .iter()
            .zip(1..)
            .map(|(&length, byte)| vec![byte; length]);
        let blocks: Vec<_> = texts.clone().map(|text| stored(&text)).collect();
        let sizes: Vec<_> = blocks.iter().filter_map(|block| measure(block)).collect();
        let mut out = vec![0; lengths.iter().sum()];
        assert_eq!(decode_all(&blocks.concat(), &sizes, &mut out), Some(()));
        assert_eq!(out, texts.flatten().collect::<Vec<_>>());
        for at in 0..blocks.len() {
            let mut damaged = blocks.clone();
            *damaged[at].last_mut().unwrap() ^= 1;
            assert_eq!(
                decode_all(&damaged.concat(), &sizes, &mut out),
                None,
                "{at}"
            );
        }
    }
}
