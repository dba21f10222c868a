//! The frames that a report shows, each with what explains its score.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, RgbImage};
use serde::Serialize;

use super::heat_map;
use crate::data::{Footage, ImageFiles, Place, Size, fingerprint, shrunk};
use crate::{Detector, Device, Extras, Finding, Result, Score};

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
    /// The frame as the networks saw it.
    pub pixels: Vec<u8>,
}

/// Pictures are `data:` addresses.
#[derive(Serialize)]
pub struct Card {
    name: String,
    kind: Option<String>,
    score: Score,
    picture: String,
    heat: Option<String>,
    reconstruction: Option<String>,
    /// Each one's name, and its picture if the file is still as it was.
    nearest: Vec<(String, Option<String>)>,
}

/// Scores the frames again, for their heat maps and neighbours.
pub fn cards(detector: &Detector, device: &Device, kept: &[&Kept]) -> Result<Vec<Card>> {
    let extras = Extras { map: true, nearest: true, reconstruction: true, ..Extras::default() };
    let mut scoring = detector.scoring_with(device, 1, extras)?;
    let findings = kept.iter().map(|kept| scoring.find_prepared(kept.pixels.clone()));
    let findings = findings.collect::<Result<Vec<_>>>()?;
    let shown = findings.iter().flat_map(|found| found.nearest.iter().take(NEIGHBOURS));
    let (known, pictures) = (detector.known_frames(), known_pictures(detector, shown));
    let neighbour = |index: &usize| (known[*index].place.to_string(), pictures.get(index).cloned());
    let card = |(kept, found): (&&Kept, &Finding)| {
        let picture = shrunk(&kept.picture, LARGE)?;
        let size = Size::new(picture.width(), picture.height());
        let map = found.map.as_ref().map(|map| detector.framing().spread(map.view(), size));
        Ok(Card {
            name: kept.name.clone(),
            kind: kept.kind.clone(),
            score: kept.score,
            picture: embedded(&picture),
            heat: map
                .zip(detector.map_scale().ok())
                .map(|(map, scale)| embedded(&heat_map(&picture, map.view(), scale))),
            reconstruction: found.reconstruction.as_ref().map(thumbnail).transpose()?,
            nearest: found.nearest.iter().take(NEIGHBOURS).map(neighbour).collect(),
        })
    };
    kept.iter().zip(&findings).map(card).collect()
}

/// The thumbnails of those of these known frames that are at hand, and still as they were in training.
fn known_pictures<'a>(
    detector: &Detector,
    indices: impl Iterator<Item = &'a usize>,
) -> BTreeMap<usize, String> {
    let (known, framing) = (detector.known_frames(), detector.framing());
    let format = detector.networks[detector.nearest_network().unwrap_or(0)].settings.format;
    let candidates = indices.flat_map(|&index| {
        let place = &known[index].place;
        detector.locate(&place.path).map(move |path| (Place { path, ..place.clone() }, index))
    });
    let (places, indices): (Vec<_>, Vec<_>) = BTreeSet::from_iter(candidates).into_iter().unzip();
    let footage = ImageFiles::at(places).and_then(|files| Footage::new(files, NonZeroU64::MIN));
    let pictures = footage.iter().flat_map(Footage::each_shot).filter_map(|mut shot| {
        let (index, picture) = (indices[shot.file], Cow::Owned(shot.take_picture().ok()?));
        let picture = framing.levelled(picture, &shot.place).ok()?;
        let prepared = format.prepare(&framing.view(Cow::Borrowed(&picture))).ok()?;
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
