//! The frames that a report shows, each with what explains its score.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, RgbImage};
use serde::Serialize;

use super::heat_map;
use crate::data::{Footage, Frames, Framing, ImageFiles, Place, Size, fingerprint, shrunk};
use crate::{Detector, Device, Extras, Result, Score};

/// The pixels in a shown frame, and in a thumbnail. They bound the size of the page.
pub const LARGE: u64 = 384 * 216;
pub const SMALL: u64 = 160 * 90;
const NEIGHBOURS: usize = 3;

/// A frame that may be shown.
pub struct Kept {
    pub name: String,
    pub kind: Option<String>,
    pub score: Score,
    pub picture: DynamicImage,
    /// As the network saw it.
    pub prepared: DynamicImage,
}

/// Pictures are `data:` addresses.
#[derive(Serialize)]
pub struct Card {
    name: String,
    kind: Option<String>,
    score: Score,
    picture: String,
    heat: Option<String>,
    redrawn: Option<String>,
    /// Each one's name, and its picture if the file is still as it was.
    nearest: Vec<(String, Option<String>)>,
}

/// Scores the frames again, for their heat maps and neighbours.
pub fn cards(detector: &Detector, device: &Device, kept: &[&Kept]) -> Result<Vec<Card>> {
    let frames: Vec<_> = kept.iter().map(|kept| kept.prepared.clone()).collect();
    let count = frames.len();
    let frames = AlreadyFramed(frames, detector.framing());
    let extras = Extras { map: true, nearest: true, ..Extras::default() };
    let (mut drawn, mut nearest) = (Vec::new(), Vec::new());
    detector.scoring_with(device, detector.batch_for(count), extras)?.stream(
        &frames,
        |index, found| {
            let (found, picture) = (found?, shrunk(&kept[index].picture, LARGE)?);
            let map = found.map.zip(detector.map_scale().ok());
            let size = Size::new(picture.width(), picture.height());
            let heat = map.map(|(map, scale)| {
                embedded(&heat_map(&picture, detector.framing().spread(map, size).view(), scale))
            });
            drawn.push((embedded(&picture), heat));
            nearest.push(Vec::from_iter(found.nearest.into_iter().take(NEIGHBOURS)));
            Ok(())
        },
    )?;
    let redrawn = detector.reconstruct(device, &frames).unwrap_or_default();
    let (known, pictures) =
        (detector.known_frames(), known_pictures(detector, nearest.iter().flatten()));
    let neighbour = |index: &usize| (known[*index].place.to_string(), pictures.get(index).cloned());
    let card = |(index, (kept, (picture, heat))): (usize, (&&Kept, _))| {
        Ok(Card {
            name: kept.name.clone(),
            kind: kept.kind.clone(),
            score: kept.score,
            picture,
            heat,
            redrawn: redrawn.get(index).map(thumbnail).transpose()?,
            nearest: nearest[index].iter().map(neighbour).collect(),
        })
    };
    kept.iter().zip(drawn).enumerate().map(card).collect()
}

/// Frames as the network saw them.
struct AlreadyFramed<'a>(Vec<DynamicImage>, &'a Framing);

impl Frames for AlreadyFramed<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn frame(&self, index: usize) -> Result<Cow<'_, DynamicImage>> {
        self.0.frame(index)
    }

    fn framing(&self) -> Option<&Framing> {
        Some(self.1)
    }
}

/// The thumbnails of those of these known frames that are at hand, and still as they were in training.
fn known_pictures<'a>(
    detector: &Detector,
    indices: impl Iterator<Item = &'a usize>,
) -> BTreeMap<usize, String> {
    let (known, framing) = (detector.known_frames(), detector.framing());
    let candidates = indices.flat_map(|&index| {
        let place = &known[index].place;
        detector.locate(&place.path).map(move |path| (Place { path, ..place.clone() }, index))
    });
    let (places, indices): (Vec<_>, Vec<_>) = BTreeSet::from_iter(candidates).into_iter().unzip();
    let footage = ImageFiles::at(places).and_then(|files| Footage::new(files, NonZeroU64::MIN));
    let pictures = footage.iter().flat_map(Footage::each_shot).filter_map(|mut shot| {
        let (index, picture) = (indices[shot.file], Cow::Owned(shot.take_picture().ok()?));
        let picture = framing.levelled(picture, &shot.place).ok()?;
        let prepared =
            detector.settings().format.prepare(&framing.view(Cow::Borrowed(&picture))).ok()?;
        (fingerprint(&prepared) == known[index].fingerprint)
            .then_some((index, thumbnail(&picture).ok()?))
    });
    pictures.collect()
}

pub fn thumbnail(picture: &DynamicImage) -> Result<String> {
    shrunk(picture, SMALL).map(|picture| embedded(&picture))
}

fn embedded(picture: &RgbImage) -> String {
    let mut bytes = Vec::new();
    // A JPEG's side ends at 65,535 pixels, and a sliver longer than that stays blank.
    picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 72)).ok();
    format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(bytes))
}
