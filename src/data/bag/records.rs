//! The records of an MCAP file, read as a stream with one chunk in memory.
//!
//! Each chunk gets a reader of its own, so that a damaged one loses nothing but its own messages.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{MAGIC, McapError};

use crate::data::guard::{Cause, guarded};

/// The most bytes in a chunk or a message.
const MAX_RECORD_BYTES: usize = 1 << 30;
/// A record starts with its kind and its length.
const PREFIX_BYTES: u64 = 9;
const FOOTER_BYTES: u64 = PREFIX_BYTES + 20;

const CUT_SHORT: &str = "the bag is cut short, and has no frames after those that were read";

pub struct Records {
    file: BufReader<File>,
    length: u64,
    /// Where the next record outside any chunk starts. `None` at the end.
    next: Option<u64>,
    /// The reader of the record under way, and the bytes of it that are still in the file.
    current: Option<(LinearReader, u64)>,
}

impl Records {
    /// The records from the start of the file to the end of its messages.
    pub fn open(path: &Path) -> Result<Self, Cause> {
        let (mut file, mut magic) = (File::open(path)?, [0; 8]);
        let length = file.metadata()?.len();
        if file.read_exact(&mut magic).is_err() || magic != MAGIC {
            return Err(
                if length == 0 { "the file is empty" } else { "it is not an MCAP bag" }.into()
            );
        }
        Ok(Self {
            file: BufReader::new(file),
            length,
            next: Some(MAGIC.len() as u64),
            current: None,
        })
    }

    /// The records of the summary, which a bag has only if it was closed.
    pub fn summary(path: &Path) -> Option<Self> {
        let (mut records, mut end) = (Self::open(path).ok()?, [0; FOOTER_BYTES as usize + 8]);
        records.file.seek(SeekFrom::End(-(end.len() as i64))).ok()?;
        records.file.read_exact(&mut end).ok()?;
        let start = u64::from_le_bytes(*end[PREFIX_BYTES as usize..].first_chunk()?);
        (end[0] == op::FOOTER && end.ends_with(MAGIC) && start > 0)
            .then_some(Self { next: Some(start), ..records })
    }

    /// The next record that `pick` makes something of. After an error, the rest can still be read.
    pub fn find_map<T>(
        &mut self,
        mut pick: impl FnMut(Record) -> Option<T>,
    ) -> Option<Result<T, Cause>> {
        while self.current.is_some() || self.next.is_some() {
            let found = guarded(|| match self.current {
                Some(_) => self.read_on(&mut pick),
                None => self.begin().map(|()| None),
            });
            if let Some(found) = found.transpose() {
                self.current.take_if(|_| found.is_err());
                return Some(found);
            }
        }
        None
    }

    /// Starts on the next record, or passes over it.
    fn begin(&mut self) -> Result<(), Cause> {
        let (start, mut prefix) =
            (self.next.take().unwrap_or_default(), [0; PREFIX_BYTES as usize]);
        self.go_to(start)?;
        self.file.read_exact(&mut prefix).map_err(|_| CUT_SHORT)?;
        let [kind, length @ ..] = prefix;
        let end = (start + PREFIX_BYTES).saturating_add(u64::from_le_bytes(length));
        let is_whole = end <= self.length;
        match kind {
            op::DATA_END | op::FOOTER => return Ok(()),
            op::CHUNK | op::SCHEMA | op::CHANNEL | op::MESSAGE | op::STATISTICS => {
                let options = LinearReaderOptions::default()
                    .with_skip_start_magic(true)
                    .with_skip_end_magic(true)
                    .with_prevalidate_chunk_crcs(is_whole)
                    .with_record_length_limit(MAX_RECORD_BYTES);
                self.go_to(start)?;
                self.current = Some((LinearReader::new_with_options(options), end - start));
            }
            // A crash can leave zeros where the file had not been written yet.
            _ if kind == 0 || !is_whole => return Err(CUT_SHORT.into()),
            _ => {}
        }
        self.next = is_whole.then_some(end);
        Ok(())
    }

    fn read_on<T>(&mut self, pick: impl FnOnce(Record) -> Option<T>) -> Result<Option<T>, Cause> {
        let Some((reader, left)) = &mut self.current else { return Ok(None) };
        let is_last = self.next.is_none();
        let explain = |error| match error {
            McapError::UnsupportedCompression(name) => {
                format!("this build of oddroad cannot unpack the bag's {name:?} compression")
            }
            _ if is_last => CUT_SHORT.into(),
            error => format!("a chunk of the bag is damaged, and its frames are lost ({error})"),
        };
        match reader.next_event().transpose().map_err(explain)? {
            Some(LinearReadEvent::ReadRequest(wanted)) => {
                let read = self.file.read(reader.insert((*left).min(wanted as u64) as usize))?;
                reader.notify_read(read);
                *left -= read as u64;
            }
            Some(LinearReadEvent::Record { opcode, data }) => {
                return Ok(pick(mcap::parse_record(opcode, data).map_err(explain)?));
            }
            None if is_last => return Err(CUT_SHORT.into()),
            None => self.current = None,
        }
        Ok(None)
    }

    /// Seeks without dropping the buffer.
    fn go_to(&mut self, position: u64) -> std::io::Result<()> {
        let here = self.file.stream_position()?;
        self.file.seek_relative(position.wrapping_sub(here) as i64)
    }
}
