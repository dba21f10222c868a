//! Single frames of videos and bags, in the order of the rows that name them.
//!
//! Each track is read once, and only one at a time. A frame that comes before its turn waits on disk.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU64;
use std::sync::Arc;

use image::{ColorType, DynamicImage};

use super::shot::{Content, Shots};
use super::spool::Spool;
use super::{Footage, Frames, Layout, Pixels, Place, Shot, Size};
use crate::Result;

pub(super) struct Picks {
    /// For each track, the rows that still wait for each frame. A track's place has no frame.
    wanted: HashMap<Place, BTreeMap<u64, Vec<usize>>>,
    reading: Option<(Place, Shots)>,
    /// By row.
    found: HashMap<usize, Shot>,
    spool: Arc<Spool>,
}

impl Picks {
    pub fn new(footage: &Footage) -> Self {
        let mut wanted = HashMap::<_, BTreeMap<_, Vec<_>>>::new();
        for row in (0..footage.files().count()).filter(|&row| footage.is_pick(row)) {
            let mut track = footage.files().place(row);
            let frame = track.frame.take().expect("a pick names a frame");
            wanted.entry(track).or_default().entry(frame).or_default().push(row);
        }
        Self { wanted, reading: None, found: HashMap::new(), spool: Arc::default() }
    }

    /// The frame that this file of the footage stands for.
    pub fn take(&mut self, footage: &Footage, row: usize) -> Shot {
        let track = Place { frame: None, ..footage.files().place(row) };
        while !self.found.contains_key(&row) {
            if self.reading.is_none() {
                let stride = self.wanted[&track].keys().copied().fold(0, num_integer::gcd);
                let stride = NonZeroU64::new(stride).unwrap_or(NonZeroU64::MIN);
                self.reading = Some((track.clone(), footage.read(row, stride)));
            }
            self.advance(footage, row);
        }
        self.found.remove(&row).expect("it was found")
    }

    /// Takes the next wanted frame of the track that is being read.
    fn advance(&mut self, footage: &Footage, due: usize) {
        let Some((track, shots)) = &mut self.reading else { return };
        let wanted = self.wanted.get_mut(track).expect("only wanted tracks are read");
        let mut trouble = None;
        let next = shots.find_map(|mut shot| {
            if shot.place.frame.is_none() {
                trouble = shot.take_picture().err().map(|error| error.first_line());
            }
            let rows = wanted.remove(&shot.place.frame?)?;
            Some((shot, rows))
        });
        let Some((mut shot, rows)) = next else {
            let cause = trouble.map_or(String::new(), |trouble| format!(" ({trouble})"));
            for row in std::mem::take(wanted).into_values().flatten() {
                let cause = format!("there is no such frame{cause}");
                self.found.insert(row, Shot::damaged(footage.files().place(row), cause));
            }
            self.reading = None;
            return;
        };
        if wanted.is_empty() {
            self.reading = None;
        }
        if rows == [due] {
            self.found.insert(due, shot);
            return;
        }
        let parked = shot.take_picture().and_then(|picture| Parked::new(&self.spool, picture));
        for row in rows {
            let content = match parked.as_ref().cloned() {
                Ok(parked) => Content::Encoded(Box::new(move || Ok(parked.picture()?))),
                Err(crate::Error::Unreadable { cause, .. }) => Content::damaged(cause),
                Err(error) => Content::damaged(error.first_line()),
            };
            self.found.insert(row, Shot::new(shot.place.clone(), shot.seconds, content));
        }
    }
}

/// A picture in the temporary file.
#[derive(Clone)]
struct Parked {
    spool: Arc<Spool>,
    start: u64,
    size: Size,
    colour: ColorType,
}

impl Parked {
    fn new(spool: &Arc<Spool>, picture: DynamicImage) -> Result<Self> {
        let picture = match picture.color() {
            ColorType::L8 | ColorType::L16 | ColorType::Rgb16 => picture,
            _ => picture.into_rgb8().into(),
        };
        let start = spool.write(picture.as_bytes())?;
        Ok(Self { spool: spool.clone(), start, size: Size::of(&picture), colour: picture.color() })
    }

    fn picture(self) -> Result<DynamicImage> {
        let Self { size, colour, .. } = self;
        let stride = size.width as usize * usize::from(colour.bytes_per_pixel());
        let mut bytes = vec![0; stride * size.height as usize];
        self.spool.read(self.start, &mut bytes)?;
        let layout = if colour.has_color() { Layout::Rgb } else { Layout::Grey };
        let pixels = Pixels { bytes: &bytes, size, stride, layout };
        match colour.bytes_per_pixel() == colour.channel_count() {
            true => pixels.to_picture(),
            false => pixels.to_deep_picture(u16::from_ne_bytes),
        }
    }
}
