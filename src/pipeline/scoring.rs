//! Turns frames into verdicts.

use std::borrow::Cow;

use image::{DynamicImage, RgbImage};
use ndarray::ArrayView2;
use serde::Serialize;

use super::Inference;
use super::inference::Rows;
use crate::data::{Difference, Footage, Framed, Frames, Framing, Place, Shot, Size, shrunk};
use crate::stats::Calibration;
use crate::{Error, Result};

/// The verdict on one frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// Higher is more novel.
    pub score: f32,
    /// How often a known frame scores at least this high.
    pub p_value: f64,
    /// Whether the p-value is at most the detector's false-alarm rate.
    pub novel: bool,
}

/// What to compute for each frame besides its score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// [`Finding::features`]
    pub features: bool,
    /// [`Finding::map`]
    pub map: bool,
    /// [`Finding::nearest`]
    pub nearest: bool,
    /// [`Finding::picture`], shrunk to at most this many pixels. Some five batches are held at once.
    pub picture: Option<u64>,
}

/// The verdict on one frame, with those of the [`Extras`] that the detector has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding<'a> {
    /// The verdict.
    pub score: Score,
    /// The size that the frame came in.
    pub size: Size,
    /// How the frame's shape or colour differs from the known frames'.
    pub differences: Vec<Difference>,
    /// The frame as the network saw it.
    pub pixels: &'a [u8],
    /// The network's features, ordered by row, column and channel.
    pub features: Option<&'a [f32]>,
    /// How novel each part of the frame is, on a grid that spans it or else the model's crop.
    /// [`Framing::spread`] puts it in its place.
    pub map: Option<ArrayView2<'a, f32>>,
    /// The nearest known frames, as indices into
    /// [`Detector::known_frames`](crate::Detector::known_frames), the nearest first.
    pub nearest: Vec<usize>,
    /// The frame in its own shape.
    pub picture: Option<RgbImage>,
}

/// A detector that is ready to score on one device.
pub struct Scoring {
    pass: Inference,
    judge: Judge,
    /// Those that the pass gives, after the score and in this order.
    extras: Extras,
}

struct Judge {
    calibration: Calibration,
    false_alarm_rate: f64,
}

impl Scoring {
    pub(super) fn new(
        pass: Inference,
        calibration: &Calibration,
        false_alarm_rate: f64,
        extras: Extras,
    ) -> Result<Self> {
        calibration.require_rate(false_alarm_rate)?;
        let judge = Judge { calibration: calibration.clone(), false_alarm_rate };
        Ok(Self { pass, judge, extras })
    }

    /// Scores one frame, on the calling thread.
    pub fn score(&mut self, frame: &DynamicImage) -> Result<Score> {
        self.score_view(&*self.pass.framing.apply(Cow::Borrowed(frame), &"the frame")?)
    }

    /// Scores a frame to which the framing has been applied.
    pub(crate) fn score_view(&mut self, view: &DynamicImage) -> Result<Score> {
        self.judge.verdict(self.pass.one(self.pass.format.prepare(view)?)?[0][[0; 4]])
    }

    /// The score of every frame, in order. A frame that cannot be read is an error here.
    pub fn score_all(&mut self, frames: &dyn Frames) -> Result<Vec<Score>> {
        let mut scores = Vec::with_capacity(frames.count());
        self.stream(frames, |_, found| found.map(|found| scores.push(found.score)))?;
        Ok(scores)
    }

    /// Calls `each` with every frame's index and finding, in order, as they are computed.
    ///
    /// A frame that cannot be read comes as an error, and the rest go on. The stream ends when the
    /// device fails or `each` returns an error.
    pub fn stream(
        &mut self,
        frames: &dyn Frames,
        each: impl FnMut(usize, Result<Finding>) -> Result<()>,
    ) -> Result<()> {
        let framing = Framed::new(frames, &self.pass.framing)?.pending().clone();
        self.find_each(
            0..frames.count(),
            &framing,
            |&mut it| Ok((frames.frame(it)?, frames.place(it))),
            each,
        )
    }

    /// Like [`stream`](Self::stream), for images, videos and bags.
    pub fn scan(
        &mut self,
        footage: &Footage,
        each: impl FnMut(Shot, Result<Finding>) -> Result<()>,
    ) -> Result<()> {
        let decode = |shot: &mut Shot| Ok((Cow::Owned(shot.take_picture()?), shot.place.clone()));
        self.find_each(footage.shots(), &self.pass.framing.clone(), decode, each)
    }

    fn find_each<'f, I: Send>(
        &mut self,
        items: impl Iterator<Item = I> + Send,
        framing: &Framing,
        decode: impl Fn(&mut I) -> Result<(Cow<'f, DynamicImage>, Place)> + Sync,
        mut each: impl FnMut(I, Result<Finding>) -> Result<()>,
    ) -> Result<()> {
        let (format, extras) = (self.pass.format, self.extras);
        let map_extent =
            self.pass.shapes.get(1 + usize::from(extras.features)).map(|it| it.extent());
        let read = |mut item: I| {
            let (mut size, mut picture) = (format.size, None);
            let bytes = decode(&mut item).and_then(|(frame, place)| {
                let frame = framing.levelled(frame, &place)?;
                size = Size::of(&frame);
                picture = extras.picture.map(|pixels| shrunk(&frame, pixels)).transpose()?;
                format.prepare(&framing.view(frame))
            });
            ((item, size, picture), bytes)
        };
        self.pass.stream(items, read, |(item, size, picture), rows| {
            let Rows { pixels, outputs } = match rows {
                Ok(rows) => rows,
                Err(unreadable) => return each(item, Err(unreadable)),
            };
            let (score, mut rows) =
                (self.judge.verdict(outputs[0][0])?, outputs[1..].iter().copied());
            let [features, map, nearest] = [extras.features, extras.map, extras.nearest]
                .map(|given| given.then(|| rows.next()).flatten());
            let map = map_extent
                .zip(map)
                .and_then(|(extent, map)| ArrayView2::from_shape(extent, map).ok());
            let nearest = nearest.into_iter().flatten().map(|&row| row as usize).collect();
            let rgb = (!format.grey).then_some(pixels);
            let differences =
                framing.known().map(|it| it.differences(size, rgb)).unwrap_or_default();
            each(
                item,
                Ok(Finding { score, size, differences, pixels, features, map, nearest, picture }),
            )
        })
    }
}

impl Judge {
    fn verdict(&self, score: f32) -> Result<Score> {
        let p_value = self.calibration.p_value(finite(score)?);
        Ok(Score { score, p_value, novel: p_value <= self.false_alarm_rate })
    }
}

pub(crate) fn finite(score: f32) -> Result<f32> {
    if score.is_finite() {
        return Ok(score);
    }
    Err(Error::invalid(
        format!("the network gave a score of {score}"),
        "test the driver with `oddroad check`, or train again with a lower --learning-rate",
    ))
}
