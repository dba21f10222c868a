//! Turns frames into verdicts.

use std::borrow::Cow;

use image::{DynamicImage, RgbImage};
use ndarray::Array2;

use super::inference::{Inference, Rows};
use super::judge::{Judge, Score, require_finite};
use super::network::Network;
use super::objects::{Levels, Object, objects};
use crate::data::{
    Difference, Footage, Format, Framed, Frames, Framing, Place, Shot, Size, shrunk,
};
use crate::graph::Tensor;
use crate::pipeline::{Explanation, Outputs, SignalKind};
use crate::{Cancel, Device, Result};

/// What to compute for each frame besides its score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extras {
    /// [`Finding::features`]
    pub features: bool,
    /// [`Finding::map`] and [`Finding::objects`]
    pub map: bool,
    /// [`Finding::nearest`]
    pub nearest: bool,
    /// [`Finding::reconstruction`]
    pub reconstruction: bool,
    /// [`Finding::picture`], shrunk to at most this many pixels. Some five batches are held at once.
    pub picture: Option<u64>,
}

/// The verdict on one frame, with those of the [`Extras`] that the detector has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The verdict.
    pub score: Score,
    /// Each of the detector's [signals](crate::Detector::signals), on the scale of the score.
    pub margins: Vec<f32>,
    /// The size that the frame came in.
    pub size: Size,
    /// How the frame's shape or colour differs from the known frames'.
    pub differences: Vec<Difference>,
    /// The frame's bytes as each of the detector's networks saw it.
    pub pixels: Vec<Vec<u8>>,
    /// The networks' features one after another, each ordered by row, column and channel.
    pub features: Option<Vec<f32>>,
    /// How novel each part of the frame is, on a grid that spans it or else the model's crop.
    /// [`Framing::spread`] stretches it over the frame.
    pub map: Option<Array2<f32>>,
    /// Where the objects are that flag the frame, the most novel first. Only `dino` finds objects.
    pub objects: Vec<Object>,
    /// The nearest known frames, as indices into
    /// [`Detector::known_frames`](crate::Detector::known_frames), the nearest first.
    pub nearest: Vec<usize>,
    /// The frame as the first network with a decoder reconstructs it, at that network's size.
    pub reconstruction: Option<DynamicImage>,
    /// The frame in its own shape.
    pub picture: Option<RgbImage>,
}

/// A detector that is ready to score on one device.
pub struct Scoring {
    pass: Inference,
    framing: Framing,
    picture: Option<u64>,
    reader: RowReader,
}

/// Makes findings of the programs' outputs.
struct RowReader {
    judge: Judge,
    /// What each output of each network holds.
    roles: Vec<Vec<Role>>,
    framing: Framing,
    /// The index of the signal that finds objects in the heat map, and the map's levels for that.
    objects: Option<(usize, Levels)>,
}

#[derive(Clone)]
enum Role {
    Signals,
    Features,
    Map([usize; 2]),
    Nearest,
    Reconstruction(Format, [f64; 2]),
}

/// The indices of the networks that give the heat map and the nearest frames.
pub(super) type Explainers = [Option<usize>; 2];

impl Scoring {
    pub(super) fn new(
        device: &Device,
        networks: &[Network],
        judge: &Judge,
        explainers: Explainers,
        batch: usize,
        extras: Extras,
    ) -> Result<Self> {
        let mut roles = vec![Vec::new(); networks.len()];
        let pass = Inference::new(device, networks, batch, |index, frames, outputs| {
            let [map, nearest] = explainers.map(|explainer| explainer == Some(index));
            let is_first_decoder =
                !roles[..index].iter().flatten().any(|it| matches!(it, Role::Reconstruction(..)));
            let reconstruction = extras.reconstruction && is_first_decoder;
            let extras = Extras {
                map: extras.map && map,
                nearest: extras.nearest && nearest,
                reconstruction,
                ..extras
            };
            let tensors;
            (roles[index], tensors) =
                trace(&networks[index], frames, outputs, extras)?.into_iter().unzip();
            Ok(tensors)
        })?;
        let objects = explainers[0].and_then(|index| object_levels(&networks[index], judge));
        let reader = RowReader {
            judge: judge.clone(),
            roles,
            framing: networks[0].framing.clone(),
            objects,
        };
        Ok(Self { pass, framing: networks[0].framing.clone(), picture: extras.picture, reader })
    }

    /// Makes scoring fail with [`Error::Cancelled`](crate::Error::Cancelled) at the next batch, once
    /// `cancel` is set.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.pass.cancel = cancel.clone();
        self
    }

    /// Scores one frame, on the calling thread.
    pub fn score(&mut self, frame: &DynamicImage) -> Result<Score> {
        Ok(self.find_view(&*self.framing.apply(Cow::Borrowed(frame), &"the frame")?)?.score)
    }

    /// The score of every frame, in order. A frame that cannot be read is an error here.
    pub fn score_all(&mut self, frames: &dyn Frames) -> Result<Vec<Score>> {
        let mut scores = Vec::with_capacity(frames.count());
        self.stream(frames, |_, found| found.map(|found| scores.push(found.score)))?;
        Ok(scores)
    }

    /// The finding for every frame, in order. A frame that cannot be read is an error here.
    pub fn find_all(&mut self, frames: &dyn Frames) -> Result<Vec<Finding>> {
        let mut findings = Vec::with_capacity(frames.count());
        self.stream(frames, |_, found| found.map(|found| findings.push(found)))?;
        Ok(findings)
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
        let framing = Framed::new(frames, &self.framing)?.pending().clone();
        let decode = |&mut index: &mut usize| Ok((frames.frame(index)?, frames.place(index)));
        self.find_each(0..frames.count(), &framing, decode, each)
    }

    /// Like [`stream`](Self::stream), for images, videos and bags.
    pub fn scan(
        &mut self,
        footage: &Footage,
        each: impl FnMut(Shot, Result<Finding>) -> Result<()>,
    ) -> Result<()> {
        let decode = |shot: &mut Shot| Ok((Cow::Owned(shot.take_picture()?), shot.place.clone()));
        self.find_each(footage.shots(), &self.framing.clone(), decode, each)
    }

    /// Scores a frame to which the framing has been applied.
    pub(crate) fn find_view(&mut self, view: &DynamicImage) -> Result<Finding> {
        self.find_prepared(Format::prepare_each(&self.pass.formats, view)?)
    }

    /// Scores a frame again, from its [`pixels`](Finding::pixels).
    pub(crate) fn find_prepared(&mut self, pixels: Vec<u8>) -> Result<Finding> {
        let size = self.pass.formats[0].size;
        self.pass.one(pixels, |rows| self.reader.finding(rows, size))
    }

    fn find_each<'f, I: Send>(
        &mut self,
        items: impl Iterator<Item = I> + Send,
        framing: &Framing,
        decode: impl Fn(&mut I) -> Result<(Cow<'f, DynamicImage>, Place)> + Sync,
        mut each: impl FnMut(I, Result<Finding>) -> Result<()>,
    ) -> Result<()> {
        let (formats, most_pixels) = (self.pass.formats.clone(), self.picture);
        let read = |mut item: I| {
            let (mut size, mut picture) = (formats[0].size, None);
            let bytes = decode(&mut item).and_then(|(frame, place)| {
                let frame = framing.levelled(frame, &place)?;
                size = Size::of(&frame);
                picture = most_pixels.map(|pixels| shrunk(&frame, pixels)).transpose()?;
                Format::prepare_each(&formats, &framing.view(frame))
            });
            ((item, size, picture), bytes)
        };
        self.pass.stream(items, read, |(item, size, picture), rows| {
            let found = match rows {
                Ok(rows) => self.reader.finding(rows, size)?,
                Err(unreadable) => return each(item, Err(unreadable)),
            };
            let rgb = (!formats[0].grey).then_some(&found.pixels[0][..]);
            let differences =
                framing.known().map(|it| it.differences(size, rgb)).unwrap_or_default();
            each(item, Ok(Finding { differences, picture, ..found }))
        })
    }
}

/// The signal that finds objects in this network's heat map, if one is in use, and the map's levels.
fn object_levels(network: &Network, judge: &Judge) -> Option<(usize, Levels)> {
    let mapper = network.stages.explaining(Explanation::Map)?.name();
    let own =
        network.stages.signals(mapper).into_iter().find(|it| it.kind == SignalKind::Object)?;
    let signal = judge.signals.iter().position(|&signal| signal == own)?;
    let [median, spread] = judge.scales[signal];
    let least_peak = median + spread * (judge.threshold() + own.handicap);
    Some((signal, Levels { usual: network.map_scale?[0], least_peak }))
}

/// The tensors that are wanted of one network.
fn trace<'t>(
    network: &Network,
    frames: Tensor<'t>,
    outputs: &Outputs<'t>,
    extras: Extras,
) -> Result<Vec<(Role, Tensor<'t>)>> {
    let explainer = |is_wanted: bool, explanation| {
        network.stages.explaining(explanation).filter(|_| is_wanted).map(|scorer| scorer.name())
    };
    let [map, nearest] =
        [explainer(extras.map, Explanation::Map), explainer(extras.nearest, Explanation::Nearest)];
    let in_use = &network.settings.in_use;
    let spares = [map, nearest].into_iter().flatten().filter(|name| !in_use.contains(name));
    let names: Vec<_> = in_use.iter().copied().chain(spares).collect();

    let mut wanted = Vec::new();
    for (&name, evidence) in
        names.iter().zip(network.stages.trace(&names, Some(frames), outputs, &network.framing)?)
    {
        wanted.extend(in_use.contains(&name).then_some((Role::Signals, evidence.signals)));
        wanted.extend(
            evidence
                .map
                .filter(|_| map == Some(name))
                .map(|it| (Role::Map(it.shape().extent()), it)),
        );
        wanted.extend(
            evidence.nearest.filter(|_| nearest == Some(name)).map(|it| (Role::Nearest, it)),
        );
    }
    wanted.extend(extras.features.then_some((Role::Features, outputs.features)));
    if let Some(reconstruction) = outputs.reconstruction.filter(|_| extras.reconstruction) {
        reconstruction.require_shape(frames.shape(), "a reconstruction");
        wanted.push((
            Role::Reconstruction(network.settings.format, network.extractor.pixel_range()),
            reconstruction,
        ));
    }
    Ok(wanted)
}

impl RowReader {
    fn finding(&self, rows: Rows, size: Size) -> Result<Finding> {
        let mut signals = Vec::new();
        let (mut features, mut map, mut nearest, mut reconstruction) =
            (None::<Vec<f32>>, None, Vec::new(), None);
        for (role, &row) in self.roles.iter().flatten().zip(rows.outputs.iter().flatten()) {
            match *role {
                Role::Signals => signals.extend(row),
                Role::Features => features.get_or_insert_default().extend(row),
                Role::Map(extent) => map = Array2::from_shape_vec(extent, row.to_vec()).ok(),
                Role::Nearest => nearest = row.iter().map(|&index| index as usize).collect(),
                Role::Reconstruction(format, [black, white]) => {
                    let byte = |&value: &f32| {
                        (255.0 * (f64::from(value) - black) / (white - black)).round() as u8
                    };
                    reconstruction = Some(format.picture(row.iter().map(byte).collect()));
                }
            }
        }
        require_finite(&signals)?;
        let margins = self.judge.margins(&signals);
        let pixels = rows.pixels.into_iter().map(<[u8]>::to_vec).collect();
        let levels = self.objects.filter(|&(signal, _)| self.judge.is_novel(margins[signal]));
        let found = |(map, (_, levels)): (&Array2<f32>, _)| {
            objects(map.view(), levels, &self.framing, size)
        };
        Ok(Finding {
            score: self.judge.verdict(&margins),
            objects: map.as_ref().zip(levels).map(found).unwrap_or_default(),
            margins,
            size,
            differences: Vec::new(),
            pixels,
            features,
            map,
            nearest,
            reconstruction,
            picture: None,
        })
    }
}
