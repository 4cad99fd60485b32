//! Tells a file's codec by its first bytes, since suffixes are often wrong or missing.

mod blocks;
pub mod lz4;
mod window;
mod wrapper;
mod xxh32_lanes;
pub mod zstd_frames;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::sync::Arc;

pub use blocks::{Block, BlockCodec, Measured};
pub use window::Window;

use crate::archive::{Format, is_tar_header};
use crate::storage::{Entry, Storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Plain,
    Utf16,
    Gzip,
    Bzip2,
    Blocks(BlockCodec),
    Archive(Format),
    Unsupported(&'static str),
}

const MAGIC: [(&[u8], Content); 14] = [
    (lz4::MAGIC, Content::Blocks(BlockCodec::Lz4)),
    (blocks::SNAPPY_MAGIC, Content::Blocks(BlockCodec::Snappy)),
    (b"ZV\0", Content::Blocks(BlockCodec::Lzf)),
    (b"ZV\x01", Content::Blocks(BlockCodec::Lzf)),
    (zstd_frames::MAGIC, Content::Blocks(BlockCodec::Zstd)),
    (b"\x50\x2a\x4d\x18", Content::Blocks(BlockCodec::Zstd)),
    (b"\x1f\x8b", Content::Gzip),
    (b"PK\x03\x04", Content::Archive(Format::Zip)),
    (b"\xff\xfe", Content::Utf16),
    (b"\xfe\xff", Content::Utf16),
    (
        b"\x04\x22\x4d\x18",
        Content::Unsupported("an LZ4 frame, not the lz4 blocks that Spark writes"),
    ),
    (b"\xfd7zXZ\0", Content::Unsupported("an xz file")),
    (b"BZh", Content::Bzip2),
    (b"7z\xbc\xaf", Content::Unsupported("a 7z archive")),
];

/// One header of a tar archive.
const HEAD_BYTES: usize = 512;

impl Content {
    fn of(head: &[u8], name: &str) -> Self {
        // A tar archive starts with a file's name, which may look like anything.
        if is_tar_header(head) {
            return Self::Archive(Format::Tar);
        }
        if let Some(&(_, content)) = MAGIC.iter().find(|(magic, _)| head.starts_with(magic)) {
            return content;
        }
        // An archive's first header may be the damaged one. Every header has a zero byte, and text has none.
        if !head.contains(&0) {
            Self::Plain
        } else if name.ends_with(".zip") {
            Self::Archive(Format::Zip)
        } else if head.get(257..262) == Some(b"ustar") || name.ends_with(".tar") {
            Self::Archive(Format::Tar)
        } else {
            Self::Plain
        }
    }
}

/// An open file whose first bytes have been seen.
pub struct Input {
    head: Vec<u8>,
    rest: Box<dyn Read + Send>,
    /// The same bytes, when they can be read at any offset.
    pub file: Option<Arc<File>>,
}

impl Input {
    /// The file, less any gzip or bzip2 around it.
    pub fn open(storage: &dyn Storage, entry: &Entry) -> io::Result<Self> {
        let stored = match storage.open_file(entry)?.map(Arc::new) {
            Some(file) => Self {
                file: Some(file.clone()),
                ..Self::new(Box::new(file))?
            },
            None => Self::new(storage.open(entry)?)?,
        };
        stored.without_wrapper(entry.split().1)
    }

    fn new(rest: Box<dyn Read + Send>) -> io::Result<Self> {
        let mut input = Self {
            head: Vec::with_capacity(HEAD_BYTES),
            rest,
            file: None,
        };
        input.extend_head(HEAD_BYTES)?;
        Ok(input)
    }

    fn extend_head(&mut self, count: usize) -> io::Result<()> {
        match self
            .rest
            .by_ref()
            .take(count as u64)
            .read_to_end(&mut self.head)
        {
            Ok(_) => {}
            Err(error) if is_damage(&error) => self.rest = Box::new(Failing::with(error)),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// `name` counts only where the first bytes are damaged.
    pub fn content(&self, name: &str) -> Content {
        Content::of(&self.head, name)
    }

    pub fn into_reader(self) -> Box<dyn Read + Send> {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }
}

/// Holds back damage until the bytes before it are read.
pub struct Failing(Option<io::Error>);

impl Failing {
    pub fn with(error: io::Error) -> Self {
        Self(Some(error))
    }
}

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// Whether the content is at fault, as opposed to the disk or the network.
pub fn is_damage(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof
    )
}

pub fn read_at(file: &File, into: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, into, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, into, offset);
}
