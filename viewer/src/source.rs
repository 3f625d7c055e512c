//! Where entries come from, read one chunk at a time in either direction.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use subagents_core::transcript::{Body, Entry, LineParser};

/// A longer line is measured but not loaded.
const LONGEST_LINE: u64 = 16 << 20;
const FIRST_READ: u64 = 4 << 10;
const LARGEST_READ: u64 = 1 << 20;

/// The bytes of a transcript, which need not be on this machine.
pub trait TranscriptBytes: Send {
    /// The present length: zero if there is no such file yet.
    fn size(&mut self) -> io::Result<u64>;
    /// Fills `buffer`. The range is within the length last reported.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

impl TranscriptBytes for Vec<u8> {
    fn size(&mut self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        io::Read::read_exact(&mut self.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

struct LocalFile {
    path: PathBuf,
    file: Option<File>,
}

impl TranscriptBytes for LocalFile {
    /// Opens the path anew, in case it was replaced. A deleted file stays readable.
    fn size(&mut self) -> io::Result<u64> {
        match self.path.metadata() {
            Ok(found) if found.is_file() => self.file = Some(File::open(&self.path)?),
            // Opening a pipe would block.
            Ok(_) => return Err(io::Error::other("it is not a regular file")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        match &self.file {
            Some(file) => Ok(file.metadata()?.len()),
            None => Ok(0),
        }
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(buffer, offset)
    }
}

/// Several files read as one, each from an offset. Only the last file still grows.
struct Joined(Vec<Part>);

struct Part {
    file: LocalFile,
    start: u64,
    length: u64,
}

impl TranscriptBytes for Joined {
    fn size(&mut self) -> io::Result<u64> {
        let mut size = 0;
        for part in &mut self.0 {
            part.length = part.file.size()?.saturating_sub(part.start);
            size += part.length;
        }
        Ok(size)
    }

    fn read_at(&mut self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        for part in &mut self.0 {
            let count = part.length.saturating_sub(offset).min(buffer.len() as u64);
            let (here, rest) = buffer.split_at_mut(count as usize);
            if count > 0 {
                part.file.read_at(part.start + offset, here)?;
            }
            offset = offset.saturating_sub(part.length);
            buffer = rest;
        }
        if buffer.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

pub enum Source {
    Transcript(Box<dyn TranscriptBytes>, LineParser),
    Entries(Vec<Entry>),
}

/// One line of a transcript, between two byte offsets, or one entry of a list, between two indexes.
pub(crate) struct Chunk {
    pub from: u64,
    pub to: u64,
    pub entries: Vec<Entry>,
}

impl Source {
    /// The file need not exist yet.
    pub fn file(path: impl Into<PathBuf>, parser: LineParser) -> Self {
        Self::Transcript(Box::new(LocalFile { path: path.into(), file: None }), parser)
    }

    /// One transcript in several files, each with the offset at which it begins there.
    pub fn parts(parts: Vec<(String, u64)>, parser: LineParser) -> Self {
        let parts = parts.into_iter().map(|(path, start)| Part {
            file: LocalFile { path: path.into(), file: None },
            start,
            length: 0,
        });
        Self::Transcript(Box::new(Joined(parts.collect())), parser)
    }

    pub(crate) fn size(&mut self) -> io::Result<u64> {
        match self {
            Self::Transcript(transcript, _) => transcript.size(),
            Self::Entries(entries) => Ok(entries.len() as u64),
        }
    }

    /// The chunk that starts at `from`, unless it is absent or still being written.
    pub(crate) fn after(&mut self, from: u64, size: u64) -> io::Result<Option<Chunk>> {
        if from >= size {
            return Ok(None);
        }
        let Self::Transcript(transcript, _) = self else {
            return self.chunk(from, from + 1).map(Some);
        };
        match next_newline(transcript.as_mut(), from, size)? {
            Some(newline) => self.chunk(from, newline + 1).map(Some),
            None if size - from > LONGEST_LINE => Ok(None),
            None => Ok(Some(self.chunk(from, size)?).filter(|chunk| !chunk.entries.is_empty())),
        }
    }

    /// The chunk that ends at `to`.
    pub(crate) fn before(&mut self, to: u64) -> io::Result<Option<Chunk>> {
        let Some(last) = to.checked_sub(1) else { return Ok(None) };
        let from = self.start_of(last)?;
        self.chunk(from, to).map(Some)
    }

    /// Where the chunk that holds `position` starts.
    pub(crate) fn start_of(&mut self, position: u64) -> io::Result<u64> {
        let Self::Transcript(transcript, _) = self else { return Ok(position) };
        let mut to = position;
        let mut length = FIRST_READ;
        while to > 0 {
            let from = to.saturating_sub(length);
            if let Some(at) = memchr::memrchr(b'\n', &read(transcript.as_mut(), from, to)?) {
                return Ok(from + at as u64 + 1);
            }
            to = from;
            length = (length * 2).min(LARGEST_READ);
        }
        Ok(0)
    }

    fn chunk(&mut self, from: u64, to: u64) -> io::Result<Chunk> {
        let entries = match self {
            Self::Entries(entries) => entries.get(from as usize).cloned().into_iter().collect(),
            Self::Transcript(..) if to - from > LONGEST_LINE => {
                let text = format!("A record of {} MB is too large to show", (to - from) >> 20);
                vec![Entry { at: None, body: Body::Notice { text } }]
            }
            Self::Transcript(transcript, parse) => {
                parse(read(transcript.as_mut(), from, to)?.trim_ascii())
            }
        };
        Ok(Chunk { from, to, entries })
    }
}

fn next_newline(
    transcript: &mut dyn TranscriptBytes,
    mut from: u64,
    size: u64,
) -> io::Result<Option<u64>> {
    let mut length = FIRST_READ;
    while from < size {
        let to = size.min(from + length);
        if let Some(at) = memchr::memchr(b'\n', &read(transcript, from, to)?) {
            return Ok(Some(from + at as u64));
        }
        from = to;
        length = (length * 2).min(LARGEST_READ);
    }
    Ok(None)
}

fn read(transcript: &mut dyn TranscriptBytes, from: u64, to: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (to - from) as usize];
    transcript.read_at(from, &mut bytes)?;
    Ok(bytes)
}
