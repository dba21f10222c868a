//! BDD100K's JSON labels, read a frame at a time.
//!
//! | Form | Layout |
//! |---|---|
//! | 2018 list, and Scalabel | `[{name, attributes, labels: [{category}]}]` |
//! | Scalabel with a header | `{frames: [the same], config}` |
//! | One file an image | `{name, attributes, frames: [{objects: [{category}]}]}` |

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::rules::{BDD_NAMES, OBJECT, canonical};
use super::{Label, Labels};
use crate::data::{Match, Name, files_in, pair};
use crate::{Error, Result};

/// Past this many names for a key, further ones are not offered to rules. It bounds the memory that
/// a free-text attribute takes.
const MOST_NAMES: usize = 1000;

/// The largest label file. BDD100K's is 1.4 GB.
const MAX_BYTES: u64 = 16 << 30;

#[derive(Default, Deserialize)]
struct Entry {
    name: Option<String>,
    #[serde(rename = "videoName")]
    video: Option<String>,
    attributes: Option<BTreeMap<String, Value>>,
    #[serde(alias = "objects")]
    labels: Option<Vec<Object>>,
}

#[derive(Deserialize)]
struct Object {
    category: Option<String>,
}

impl Labels {
    /// Reads the labels of `frames` from a JSON file, or from all those in a folder. A label has
    /// its frame's stem, and any folders in its name, or else its `videoName`, must agree with the
    /// frame's. Fails if a label could be that of several frames, or the reverse.
    pub fn from_json(frames: &[PathBuf], path: &Path) -> Result<Self> {
        let names = |list: &str| list.split(',').map(String::from).collect();
        let frame_names: Vec<_> = frames.iter().map(|frame| Name::of_file(frame)).collect();
        let mut collector = Collector {
            stems: frame_names.iter().map(|name| name.stem.clone()).collect(),
            labels: BTreeMap::new(),
            file_folders: Vec::new(),
            known: BDD_NAMES.iter().map(|&(key, list)| (key.into(), names(list))).collect(),
            nameless: Entry::default(),
        };
        let files = if path.is_dir() { files_in(path, "json")? } else { vec![path.into()] };
        let places = places_of(&files, path, &frame_names, &collector.stems);
        for (file, folders) in files.into_iter().zip(places) {
            collector.file_folders = folders;
            let bytes = File::open(&file).map_err(Error::io("read", &file))?;
            if bytes.metadata().is_ok_and(|found| found.len() > MAX_BYTES) {
                let problem =
                    format!("{} is over the limit of {} GiB", file.display(), MAX_BYTES >> 30);
                return Err(Error::invalid(problem, "cut it into several files in one folder"));
            }
            let text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes));
            let mut json = serde_json::Deserializer::from_reader(text);
            (&mut collector).deserialize(&mut json).and_then(|()| json.end()).map_err(|cause| {
                let problem = format!("cannot read the labels in {}: {cause}", file.display());
                Error::invalid(problem, "give a whole JSON file in one of BDD100K's forms")
            })?;
            collector.nameless = Entry::default();
        }
        let (names, labels): (Vec<_>, Vec<_>) = collector.labels.into_iter().unzip();
        let name = |label: usize| {
            [&names[label].folders[..], &[names[label].stem.clone()]].concat().join("/")
        };
        let labelled = |(frame, found): (&PathBuf, Match)| {
            let problem = match found {
                Match::None => return Ok((frame.clone(), Label::default())),
                Match::Label(label) => return Ok((frame.clone(), labels[label].clone())),
                Match::EitherLabel(one, other) => {
                    format!(
                        "the label of {} could be {} or {}",
                        frame.display(),
                        name(one),
                        name(other)
                    )
                }
                Match::SharedWith { label, frame: other } => {
                    let [one, other] = [frame, &frames[other]].map(|it| it.display());
                    format!("the label {} could be that of {one} or of {other}", name(label))
                }
            };
            Err(Error::invalid(problem, "put each frame's folder in its label's name or videoName"))
        };
        let frames =
            frames.iter().zip(pair(&frame_names, &names)).map(labelled).collect::<Result<_>>()?;
        Ok(Self { frames, known: collector.known, unclear_ids: None })
    }
}

/// For each label file, the folders that its own path stands for, as with `day1.json` or
/// `day1/0000.json`. They are all empty unless a file is named for a folder of the frames.
fn places_of(
    files: &[PathBuf],
    top: &Path,
    frames: &[Name],
    stems: &HashSet<String>,
) -> Vec<Vec<String>> {
    let folders: HashSet<_> = frames.iter().flat_map(|frame| &frame.folders).collect();
    let place = |file: &PathBuf| {
        let inner =
            file.strip_prefix(top).ok().filter(|_| file != top).or(file.file_name().map(Path::new));
        let Name { mut folders, stem } = Name::of(&inner.unwrap_or(file).to_string_lossy());
        folders.extend((!stems.contains(&stem)).then_some(stem));
        folders
    };
    let places: Vec<_> = files.iter().map(place).collect();
    let is_telling = places.iter().filter_map(|place| place.last()).any(|it| folders.contains(it));
    if is_telling { places } else { vec![Vec::new(); files.len()] }
}

struct Collector {
    /// The stems of the frames.
    stems: HashSet<String>,
    labels: BTreeMap<Name, Label>,
    /// The folders of the labels in this file that name none themselves.
    file_folders: Vec<String>,
    known: BTreeMap<String, BTreeSet<String>>,
    /// What the entries without a name have said, which belongs to the image that the file names.
    nameless: Entry,
}

impl Collector {
    fn add(&mut self, entry: Entry) {
        let Some(name) = entry.name else {
            if let Some(objects) = entry.labels {
                self.nameless.labels.get_or_insert_default().extend(objects);
            }
            return;
        };
        let attributes = entry.attributes.into_iter().flatten().filter_map(|(key, value)| {
            let value = match value {
                Value::String(text) => canonical(&text),
                Value::Bool(_) | Value::Number(_) => value.to_string(),
                _ => return None,
            };
            (value != "undefined" && !value.is_empty()).then(|| (canonical(&key), vec![value]))
        });
        let categories = |objects: Vec<Object>| objects.into_iter().flat_map(|it| it.category);
        let objects = entry
            .labels
            .map(|it| (OBJECT.into(), categories(it).map(|it| canonical(&it)).collect()));

        // A name without an extension may have a dot of its own.
        let (whole, mut key) = (Name::of(&format!("{name}.jpg")), Name::of(&name));
        key = if self.stems.contains(&whole.stem) { whole } else { key };
        if key.folders.is_empty() {
            let video =
                entry.video.as_ref().map(|video| Name::of(&format!("{video}/frame")).folders);
            key.folders = video.unwrap_or_else(|| self.file_folders.clone());
        }
        let mut other = Label::default();
        let is_wanted = self.stems.contains(&key.stem);
        let label = if is_wanted { self.labels.entry(key).or_default() } else { &mut other };
        label.video = entry.video.or(label.video.take());
        for (key, names) in attributes.chain(objects) {
            let known = self.known.entry(key.clone()).or_default();
            known.extend(names.iter().take(MOST_NAMES.saturating_sub(known.len())).cloned());
            label.names.entry(key).or_default().extend(names);
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Collector {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Collector {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "a list of frames, or an object with one")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(entry) = entries.next_element()? {
            self.add(entry);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut entry = Entry::default();
        while let Some(field) = fields.next_key::<String>()? {
            match field.as_str() {
                "name" => entry.name = fields.next_value()?,
                "videoName" => entry.video = fields.next_value()?,
                "attributes" => entry.attributes = fields.next_value()?,
                "labels" => entry.labels = fields.next_value()?,
                "frames" => fields.next_value_seed(&mut *self)?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        entry.labels = entry.labels.or(self.nameless.labels.take());
        self.add(entry);
        Ok(())
    }
}
