//! The frames that a report shows, each with what explains its score.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, RgbImage};
use serde::Serialize;

use super::heat_map;
use crate::data::{Footage, ImageFiles, Place, fingerprint, shrunk};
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
    let extras = Extras { map: true, nearest: true, ..Extras::default() };
    let (mut drawn, mut nearest) = (Vec::new(), Vec::new());
    detector.scoring_with(device, detector.batch_for(frames.len()), extras)?.stream(
        &frames,
        |index, found| {
            let (found, picture) = (found?, shrunk(&kept[index].picture, LARGE)?);
            let map = found.map.zip(detector.map_scale().ok());
            let heat = map.map(|(map, scale)| embedded(&heat_map(&picture, map, scale)));
            drawn.push((embedded(&picture), heat));
            nearest.push(Vec::from_iter(found.nearest.into_iter().take(NEIGHBOURS)));
            Ok(())
        },
    )?;
    let redrawn = detector.reconstruct(device, &frames).unwrap_or_default();
    let (known, pictures) =
        (detector.known_frames(), known_pictures(detector, nearest.iter().flatten()));
    let neighbour = |&index: &usize| {
        let place = &known[index].place;
        (place.to_string(), pictures.get(place).cloned())
    };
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

/// Those of these known frames that are still where, and what, they were in training.
fn known_pictures<'a>(
    detector: &Detector,
    indices: impl Iterator<Item = &'a usize>,
) -> BTreeMap<Place, String> {
    let mut files = BTreeMap::<&Path, BTreeSet<_>>::new();
    for known in indices.map(|&index| &detector.known_frames()[index]) {
        files.entry(&known.place.path).or_default().insert((known.place.frame, known.fingerprint));
    }
    let mut pictures = BTreeMap::new();
    for (path, wanted) in files.into_iter().filter(|(path, _)| path.is_file()) {
        let every = wanted.iter().filter_map(|it| it.0).fold(0, num_integer::gcd);
        let every = NonZeroU64::new(every).unwrap_or(NonZeroU64::MIN);
        let footage = ImageFiles::find([path]).and_then(|files| Footage::new(files, every));
        let mut shots = footage.into_iter().flat_map(|footage| footage.shots());
        pictures.extend(wanted.into_iter().filter_map(|(frame, expected)| {
            let mut shot = shots.find(|shot| shot.place.frame >= frame)?;
            let picture = shot.take_picture().ok()?;
            let same = fingerprint(&detector.settings().format.prepare(&picture).ok()?) == expected;
            same.then_some((shot.place, thumbnail(&picture).ok()?))
        }));
    }
    pictures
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
