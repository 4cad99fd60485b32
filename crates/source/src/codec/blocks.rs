//! The framings of Spark's four codecs. Each is a series of blocks that decode on their own.

use super::{Window, lz4, zstd_frames};

pub const SNAPPY_MAGIC: &[u8] = b"\x82SNAPPY\0";
const SNAPPY_HEADER: usize = 16;
/// The largest that lz4-java allows. Spark's blocks hold 32 KiB unless configured.
const MAX_BLOCK_TEXT: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockCodec {
    /// lz4-java's blocks, not the LZ4 frame format.
    Lz4,
    /// Xerial's stream, not the snappy framing format.
    Snappy,
    Lzf,
    Zstd,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// With its header.
    pub stored: usize,
    /// Exact, but for zstd, where it is an upper bound.
    pub text: usize,
}

pub enum Measured {
    Whole(Block),
    /// A zstd frame too long to hold, or one that the input ends in.
    Streamed,
    /// No block starts here, or the input ends before it does.
    Damaged,
}

fn be16(bytes: &[u8], at: usize) -> usize {
    u16::from_be_bytes([bytes[at], bytes[at + 1]]).into()
}

impl BlockCodec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lz4 => "lz4",
            Self::Snappy => "snappy",
            Self::Lzf => "lzf",
            Self::Zstd => "zstd",
        }
    }

    /// Reads the header of the block at the front of `window`, and consumes nothing.
    pub fn measure(self, window: &mut Window) -> Measured {
        let header = window.peek(lz4::HEADER);
        let block = match self {
            Self::Zstd => return zstd_frames::measure(window),
            Self::Lz4 if header.len() < lz4::HEADER => return Measured::Damaged,
            Self::Snappy | Self::Lzf if header.len() < 6 => return Measured::Damaged,
            Self::Lz4 => lz4::measure(header),
            Self::Snappy => snappy_block(header),
            Self::Lzf => lzf_block(header),
        };
        match block {
            Some(block) if window.peek(block.stored).len() >= block.stored => {
                Measured::Whole(block)
            }
            _ => Measured::Damaged,
        }
    }

    /// Writes the text of one block to `out`, which is as long as [`Block::text`], and returns its length.
    pub fn decode(
        self,
        block: &[u8],
        out: &mut [u8],
        zstd: &mut zstd::zstd_safe::DCtx,
    ) -> Option<usize> {
        match self {
            Self::Zstd => zstd.decompress(out, block).ok(),
            Self::Lz4 => lz4::decode(block, out),
            Self::Snappy if block.starts_with(SNAPPY_MAGIC) => Some(0),
            Self::Snappy => snap::raw::Decoder::new().decompress(&block[4..], out).ok(),
            Self::Lzf if block[2] == 0 => copy(&block[5..], out),
            Self::Lzf => lzf_rust::decompress(&block[7..], out)
                .ok()
                .filter(|&length| length == out.len()),
        }
    }
}

pub fn copy(text: &[u8], out: &mut [u8]) -> Option<usize> {
    (text.len() == out.len())
        .then(|| out.copy_from_slice(text))
        .map(|()| text.len())
}

fn snappy_block(header: &[u8]) -> Option<Block> {
    if header.starts_with(SNAPPY_MAGIC) {
        return Some(Block {
            stored: SNAPPY_HEADER,
            text: 0,
        });
    }
    let payload = be16(header, 0) << 16 | be16(header, 2);
    let text = snap::raw::decompress_len(&header[4..]).ok()?;
    // Snappy cannot shrink text more than about 22 times.
    let plausible = text <= MAX_BLOCK_TEXT
        && (text / 32 + 1..=snap::raw::max_compress_len(text)).contains(&payload);
    plausible.then(|| Block {
        stored: 4 + payload,
        text,
    })
}

fn lzf_block(header: &[u8]) -> Option<Block> {
    match header {
        [b'Z', b'V', 0, ..] => Some(Block {
            stored: 5 + be16(header, 3),
            text: be16(header, 3),
        }),
        [b'Z', b'V', 1, _, _, _, _, ..] => Some(Block {
            stored: 7 + be16(header, 3),
            text: be16(header, 5),
        }),
        _ => None,
    }
}
