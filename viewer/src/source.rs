//! Where entries come from, read one step at a time in either direction.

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
pub trait Record: Send {
    /// The present length: zero if there is no such file yet.
    fn size(&mut self) -> io::Result<u64>;
    /// Fills `buffer`. The range is within the length last reported.
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
}

impl Record for Vec<u8> {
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

impl Record for LocalFile {
    /// Opens the path anew, in case it was replaced. A deleted file stays readable.
    fn size(&mut self) -> io::Result<u64> {
        match self.path.metadata() {
            Ok(found) if found.is_file() => self.file = Some(File::open(&self.path)?),
            // Opening a pipe would block.
            Ok(_) => return Err(io::Error::other("it is not a regular file")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
        self.file.as_ref().map_or(Ok(0), |file| Ok(file.metadata()?.len()))
    }

    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.read_exact_at(buffer, offset)
    }
}

/// Several files read as one, each from an offset. Only the last still grows.
struct Joined(Vec<Part>);

struct Part {
    file: LocalFile,
    start: u64,
    length: u64,
}

impl Record for Joined {
    fn size(&mut self) -> io::Result<u64> {
        let measure = |part: &mut Part| {
            part.length = part.file.size()?.saturating_sub(part.start);
            Ok(part.length)
        };
        self.0.iter_mut().map(measure).sum()
    }

    fn read_at(&mut self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        for part in &mut self.0 {
            let count = part.length.saturating_sub(offset).min(buffer.len() as u64);
            let (here, rest) = buffer.split_at_mut(count as usize);
            if count > 0 {
                part.file.read_at(part.start + offset, here)?;
            }
            (offset, buffer) = (offset.saturating_sub(part.length), rest);
        }
        if buffer.is_empty() { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}

pub enum Source {
    Transcript(Box<dyn Record>, LineParser),
    Entries(Vec<Entry>),
}

/// The entries between two positions: byte offsets in a transcript, indexes in a list.
pub(crate) struct Step {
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
        let part = |(path, start): (String, u64)| Part {
            file: LocalFile { path: path.into(), file: None },
            start,
            length: 0,
        };
        Self::Transcript(Box::new(Joined(parts.into_iter().map(part).collect())), parser)
    }

    pub(crate) fn size(&mut self) -> io::Result<u64> {
        match self {
            Self::Transcript(record, _) => record.size(),
            Self::Entries(entries) => Ok(entries.len() as u64),
        }
    }

    /// The step that starts at `from`, unless it is absent or still being written.
    pub(crate) fn after(&mut self, from: u64, size: u64) -> io::Result<Option<Step>> {
        if from >= size {
            return Ok(None);
        }
        let Self::Transcript(record, _) = self else { return self.step(from, from + 1).map(Some) };
        match next_newline(record.as_mut(), from, size)? {
            Some(newline) => self.step(from, newline + 1).map(Some),
            None if size - from > LONGEST_LINE => Ok(None),
            None => Ok(Some(self.step(from, size)?).filter(|step| !step.entries.is_empty())),
        }
    }

    /// The step that ends at `to`.
    pub(crate) fn before(&mut self, to: u64) -> io::Result<Option<Step>> {
        let Some(last) = to.checked_sub(1) else { return Ok(None) };
        let from = self.start_of(last)?;
        self.step(from, to).map(Some)
    }

    /// Where the step that holds `position` starts.
    pub(crate) fn start_of(&mut self, position: u64) -> io::Result<u64> {
        let Self::Transcript(record, _) = self else { return Ok(position) };
        let (mut to, mut length) = (position, FIRST_READ);
        while to > 0 {
            let from = to.saturating_sub(length);
            if let Some(at) = memchr::memrchr(b'\n', &read(record.as_mut(), from, to)?) {
                return Ok(from + at as u64 + 1);
            }
            (to, length) = (from, (length * 2).min(LARGEST_READ));
        }
        Ok(0)
    }

    fn step(&mut self, from: u64, to: u64) -> io::Result<Step> {
        let entries = match self {
            Self::Entries(entries) => entries.get(from as usize).cloned().into_iter().collect(),
            Self::Transcript(..) if to - from > LONGEST_LINE => {
                let text = format!("A record of {} MB is too large to show", (to - from) >> 20);
                vec![Entry { at: None, body: Body::Notice { text } }]
            }
            Self::Transcript(record, parse) => parse(read(record.as_mut(), from, to)?.trim_ascii()),
        };
        Ok(Step { from, to, entries })
    }
}

fn next_newline(record: &mut dyn Record, mut from: u64, size: u64) -> io::Result<Option<u64>> {
    let mut length = FIRST_READ;
    while from < size {
        let to = size.min(from + length);
        if let Some(at) = memchr::memchr(b'\n', &read(record, from, to)?) {
            return Ok(Some(from + at as u64));
        }
        (from, length) = (to, (length * 2).min(LARGEST_READ));
    }
    Ok(None)
}

fn read(record: &mut dyn Record, from: u64, to: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (to - from) as usize];
    record.read_at(from, &mut bytes)?;
    Ok(bytes)
}
