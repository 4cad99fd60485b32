//! A stretch of a log that any worker can turn into text.

use std::fs::File;
use std::io;
use std::sync::Arc;

use crate::codec::{Block, BlockCodec, lz4, read_at, zstd_frames};

/// What a zstd block holds, so that damage costs no more than its own block.
const STREAMED_BYTES: usize = 128 << 10;

/// What a piece holds, in order. Text begins and ends anywhere in a line.
#[derive(Debug)]
pub enum Chunk<'a> {
    Text(&'a [u8]),
    /// Bytes that are lost, and why.
    Gap(String),
    /// One of the log's files ends here.
    EndOfFile,
}

/// A worker's buffers, kept between pieces so that they stay in its cache.
#[derive(Default)]
pub struct Scratch {
    text: Vec<u8>,
    zstd: zstd::zstd_safe::DCtx<'static>,
}

impl Scratch {
    /// The first `length` bytes of the buffer, which grows to hold them.
    pub(crate) fn room(&mut self, length: usize) -> &mut [u8] {
        if self.text.len() < length {
            self.text.resize(length, 0);
        }
        &mut self.text[..length]
    }

    /// On AMD processors, the kernel copies five times more slowly to where glibc puts a large buffer: 16 bytes into a page.
    fn aligned_room(&mut self, length: usize) -> &mut [u8] {
        const CACHE_LINE: usize = 64;
        let room = self.room(length + CACHE_LINE);
        let start = room.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        &mut room[start..start + length]
    }
}

pub(crate) enum Body {
    /// This many bytes are in the scratch already.
    Decoded(usize),
    Range {
        file: Arc<File>,
        offset: u64,
        length: usize,
    },
    Blocks(Blocks),
}

/// Consecutive blocks, still compressed.
pub(crate) struct Blocks {
    pub codec: BlockCodec,
    /// Of the first, in its file.
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub sizes: Vec<Block>,
}

pub struct Piece {
    pub(crate) body: Body,
    /// Damage that follows the body.
    pub(crate) gap: Option<String>,
    pub(crate) ends_file: bool,
}

impl Piece {
    /// `scratch` must be the one that this piece was cut with.
    pub fn decode(self, scratch: &mut Scratch, mut take: impl FnMut(Chunk)) -> io::Result<()> {
        match self.body {
            Body::Decoded(length) => take(Chunk::Text(scratch.room(length))),
            Body::Range {
                file,
                offset,
                length,
            } => {
                let text = scratch.aligned_room(length);
                let mut filled = 0;
                while filled < length {
                    match read_at(&file, &mut text[filled..], offset + filled as u64)? {
                        0 => {
                            return Err(io::Error::other(
                                "the file shrank while it was being read",
                            ));
                        }
                        count => filled += count,
                    }
                }
                take(Chunk::Text(text));
            }
            Body::Blocks(blocks) => blocks.decode(scratch, &mut take),
        }
        if let Some(gap) = self.gap {
            take(Chunk::Gap(gap));
        }
        if self.ends_file {
            take(Chunk::EndOfFile);
        }
        Ok(())
    }
}

impl Blocks {
    fn decode(self, scratch: &mut Scratch, take: &mut impl FnMut(Chunk)) {
        let (is_zstd, mut start, mut filled) = (self.codec == BlockCodec::Zstd, 0, 0);
        if self.codec == BlockCodec::Lz4 {
            let text = scratch.room(self.sizes.iter().map(|size| size.text).sum());
            if lz4::decode_all(&self.bytes, &self.sizes, text).is_some() {
                return take(Chunk::Text(text));
            }
        }
        for size in self.sizes {
            let (block, at) = (
                &self.bytes[start..start + size.stored],
                self.offset + start as u64,
            );
            start += size.stored;
            if !is_zstd || zstd_frames::fits_at_once(size) {
                scratch.room(filled + size.text);
                let out = &mut scratch.text[filled..filled + size.text];
                if let Some(length) = self.codec.decode(block, out, &mut scratch.zstd) {
                    filled += length;
                    continue;
                }
            }
            take(Chunk::Text(scratch.room(std::mem::take(&mut filled))));
            scratch.room(STREAMED_BYTES);
            let (buffer, context) = (&mut scratch.text[..STREAMED_BYTES], &mut scratch.zstd);
            if !(is_zstd
                && zstd_frames::stream(block, buffer, context, |text| take(Chunk::Text(text))))
            {
                let name = self.codec.name();
                take(Chunk::Gap(format!(
                    "the {name} block of {} bytes at byte {at} is corrupt",
                    size.stored
                )));
            }
        }
        take(Chunk::Text(scratch.room(filled)));
    }
}
