//! One pass of the known frames through the networks, and the fitting of PCA and the scorers on it.

use ndarray::{Array2, Axis, aview1};
use rand::Rng;
use rand::seq::index::sample;

use super::calibration::{Collector, trace_all};
use super::events::{Event, Reporter};
use super::faults::simulate;
use super::scenes::{SKETCH, signature};
use crate::data::{Format, Frames, Subset, fingerprint};
use crate::detector::{Inference, KnownFrame, Network, Stages, batch_for};
use crate::pipeline::{Embeddings, Explanation, FaultyFrames, KnownPoints, Needs};
use crate::stats::{Calibration, Colours};
use crate::{Device, Error, Result};

/// The known patches that a model keeps.
pub const BANK_PATCHES: usize = 1 << 14;
/// The memory for the features that PCA is fitted on. It holds the paper's 4,057 of 128,000.
const FEATURE_BYTES: usize = 2 << 30;
/// The memory for whole frames of patches, which folds score. It holds 1,200 of `dino`'s.
const PATCH_BYTES: usize = 1 << 30;
/// The frames whose patches the folds score when no scorer in use needs them.
const SPARE_FRAMES: usize = 256;

/// What the networks make of the known frames. Each array has a row for each readable frame.
pub struct FeatureBank {
    /// Each frame's index in the set.
    pub indices: Vec<usize>,
    pub networks: Vec<NetworkFeatures>,
    /// These two are filled only for folds.
    pub(super) signatures: Array2<f32>,
    pub(super) colours: Vec<[f32; 3]>,
}

/// What one network makes of the known frames.
#[derive(Default)]
pub struct NetworkFeatures {
    fingerprints: Vec<u32>,
    pub features: Array2<f32>,
    pub statistics: Array2<f32>,
    pub faulty: FaultyFrames,
    /// A sample of patches, and the row of the frame that each is from.
    pub bank: Array2<f32>,
    pub bank_rows: Vec<usize>,
    /// For folds, all the patches of some frames, by row.
    pub patches: Vec<(usize, Vec<f32>)>,
    /// For folds, the signals of the scorers that are not fitted.
    pub(super) collector: Collector,
}

impl NetworkFeatures {
    pub fn known_points<'a>(&'a self, texts: &'a Embeddings) -> KnownPoints<'a> {
        KnownPoints {
            points: self.features.view(),
            patches: Some(self.bank.view()).filter(|bank| !bank.is_empty()),
            statistics: self.statistics.view(),
            faulty: &self.faulty,
            texts,
        }
    }

    /// What scorers are fitted on, from only these rows. They are in rising order.
    pub fn of_rows(&self, rows: &[usize]) -> Self {
        let patches =
            (0..self.bank_rows.len()).filter(|&it| rows.binary_search(&self.bank_rows[it]).is_ok());
        Self {
            features: self.features.select(Axis(0), rows),
            statistics: self.statistics.select(Axis(0), rows),
            faulty: self.faulty.made_from(rows),
            bank: self.bank.select(Axis(0), &Vec::from_iter(patches)),
            ..Self::default()
        }
    }
}

impl FeatureBank {
    /// Runs the networks that fit scorers on `frames`, or on a sample that fits in memory.
    ///
    /// With a `rate_of_folds`, it also keeps what calibration by folds needs at that false-alarm rate.
    pub fn extract(
        device: &Device,
        networks: &[Network],
        frames: &dyn Frames,
        rate_of_folds: Option<f64>,
        random: &mut impl Rng,
        reporter: &mut Reporter,
    ) -> Result<Self> {
        let (all, fitted) =
            (frames.count(), networks.iter().filter(|it| it.settings.fits_scorers()));
        let count = fitted.map(most_frames).fold(all, usize::min);
        reporter.report(Event::Fitting { frames: count, of: all })?;
        let mut chosen = sample(random, all, count).into_vec();
        chosen.sort_unstable();

        let mut gatherers = Vec::new();
        for network in networks {
            gatherers.push(
                network
                    .settings
                    .fits_scorers()
                    .then(|| Gatherer::new(network, count, rate_of_folds))
                    .transpose()?,
            );
        }
        let mut pass = Inference::new(
            device,
            networks,
            batch_for(networks, count),
            |index, frames, outputs| {
                let Some(gatherer) = &gatherers[index] else { return Ok(Vec::new()) };
                let direct =
                    trace_all(&networks[index], &gatherer.unfitted, Some(frames), outputs)?;
                let statistics = networks[index].wanted_statistics(outputs).iter().copied();
                Ok([outputs.features]
                    .into_iter()
                    .chain(outputs.patches)
                    .chain(direct)
                    .chain(statistics)
                    .collect())
            },
        )?;
        pass.formats.extend(rate_of_folds.map(|_| Format::THUMBNAIL));
        let (mut indices, mut signatures, mut colours) = (Vec::new(), Vec::new(), Vec::new());
        pass.stream_frames(&Subset::new(frames, chosen.clone()), |position, rows| {
            let Some(rows) = reporter.readable(rows)? else { return Ok(()) };
            for (index, gatherer) in gatherers.iter_mut().enumerate() {
                gatherer.iter_mut().try_for_each(|it| {
                    it.add(position, rows.pixels[index], &rows.outputs[index], random)
                })?;
            }
            if let Some(thumbnail) = rows.pixels.get(networks.len()) {
                signatures.extend(signature(thumbnail));
                colours.push(Colours::of_frame(rows.pixels[0], networks[0].settings.format.grey));
            }
            indices.push(chosen[position]);
            Ok(())
        })?;
        if indices.is_empty() {
            return Err(nothing_to_fit(frames));
        }
        drop(pass);
        let mut extracted = Vec::from_iter(
            gatherers.into_iter().map(|it| it.map(Gatherer::finish).unwrap_or_default()),
        );
        for (network, extracted) in networks.iter().zip(&mut extracted) {
            if network.settings.kept_scorers().any(|scorer| scorer.learns_from_faults()) {
                extracted.faulty = simulate(device, network, (frames, &indices), reporter)?;
            }
        }
        Ok(Self { indices, networks: extracted, signatures: matrix(signatures, SKETCH), colours })
    }

    /// Fits each network's PCA and scorers on all the frames.
    pub fn fit(
        &self,
        device: &Device,
        networks: &mut [Network],
        frames: &dyn Frames,
    ) -> Result<()> {
        for (network, extracted) in
            networks.iter_mut().zip(&self.networks).filter(|it| it.0.settings.fits_scorers())
        {
            let mut stages = Stages::fit(
                device,
                network.settings.components,
                &network.scorers_to_keep()?,
                extracted.known_points(&network.texts),
            )?;
            for (scorer, fitted) in std::mem::take(&mut stages.scorers) {
                match stages.pca.as_ref().map_or(Ok(()), |pca| scorer.check_projection(pca)) {
                    Ok(()) => stages.scorers.push((scorer, fitted)),
                    Err(error) if network.settings.in_use.contains(&scorer.name()) => {
                        return Err(error);
                    }
                    Err(_) => {}
                }
            }
            if stages.explaining(Explanation::Nearest).is_some() {
                let known =
                    |(&index, &fingerprint)| KnownFrame { place: frames.place(index), fingerprint };
                network.known =
                    self.indices.iter().zip(&extracted.fingerprints).map(known).collect();
            }
            network.history.fitted_frames = network.history.fitted_frames.max(self.indices.len());
            network.stages = stages;
        }
        Ok(())
    }
}

/// Fills a [`NetworkFeatures`] frame by frame.
struct Gatherer {
    extracted: NetworkFeatures,
    /// The scorers that folds need not fit.
    unfitted: Stages,
    /// The number of outputs, at the end, that make up a frame's statistics.
    statistics_parts: usize,
    frames: usize,
    features: (Vec<f32>, usize),
    bank: (Vec<f32>, usize),
    /// The patches of a frame that are looked at.
    cells: Vec<usize>,
    /// The number of frames to keep all the patches of.
    whole_frames: usize,
}

impl Gatherer {
    fn new(network: &Network, frames: usize, rate_of_folds: Option<f64>) -> Result<Self> {
        let (features, patches) = network.shapes();
        let kept = patches.map(|shape| network.framing.kept_cells(shape.extent().into()));
        let cells = kept.iter().flatten().enumerate().filter(|it| *it.1).map(|it| it.0).collect();
        let patch_bytes = patches.map_or(0, |shape| 4 * shape.size());
        let is_in_use = |name: &&str| {
            network.settings.scorer(name).is_some_and(|it| it.needs() == Needs::Patches)
        };
        let whole_frames = rate_of_folds.filter(|_| patches.is_some()).map_or(0, |rate| {
            let most = if network.settings.in_use.iter().any(is_in_use) {
                PATCH_BYTES / patch_bytes
            } else {
                SPARE_FRAMES
            };
            most.max(2 * Calibration::frames_needed(rate)).min(frames)
        });
        let statistics_parts = network.statistics_lengths();
        let statistics: usize = statistics_parts.iter().sum();
        let bytes = 4 * frames * (features.size() + statistics) + whole_frames * patch_bytes;
        crate::memory::require(bytes as u64, &format!("fitting on {frames} frames' features"))?;
        let mut unfitted = network.scorers_to_keep()?;
        unfitted.retain(|scorer| rate_of_folds.is_some() && scorer.needs() == Needs::Network);
        Ok(Self {
            extracted: NetworkFeatures {
                statistics: Array2::zeros((0, statistics)),
                ..NetworkFeatures::default()
            },
            statistics_parts: statistics_parts.len(),
            unfitted: Stages::unfitted(&unfitted),
            frames,
            features: (Vec::with_capacity(frames * features.size()), features.size()),
            bank: (Vec::new(), patches.map_or(1, |shape| shape.channels)),
            cells,
            whole_frames,
        })
    }

    /// Takes the frame at this position among those that are tried.
    fn add(
        &mut self,
        position: usize,
        pixels: &[u8],
        outputs: &[&[f32]],
        random: &mut impl Rng,
    ) -> Result<()> {
        let Self { extracted, frames, cells, bank: (bank, length), .. } = self;
        let (row, has_patches) = (extracted.fingerprints.len(), !cells.is_empty());
        // This frame's even share of some total.
        let share = |total: usize| {
            ((position + 1) * total).div_ceil(*frames) - (position * total).div_ceil(*frames)
        };
        let (outputs, statistics) = outputs.split_at(outputs.len() - self.statistics_parts);
        extracted
            .statistics
            .push_row(aview1(&statistics.concat()))
            .expect("the rows are equally long");
        extracted.fingerprints.push(fingerprint(pixels));
        self.features.0.extend_from_slice(outputs[0]);
        if has_patches {
            for cell in sample(random, cells.len(), share(BANK_PATCHES).min(cells.len())) {
                bank.extend_from_slice(&outputs[1][cells[cell] * *length..][..*length]);
                extracted.bank_rows.push(row);
            }
            extracted
                .patches
                .extend((share(self.whole_frames) > 0).then(|| (row, outputs[1].to_vec())));
        }
        extracted.collector.add(row, &self.unfitted, &outputs[1 + usize::from(has_patches)..])
    }

    fn finish(self) -> NetworkFeatures {
        NetworkFeatures {
            features: matrix(self.features.0, self.features.1),
            bank: matrix(self.bank.0, self.bank.1),
            ..self.extracted
        }
    }
}

/// The most frames whose features fit the memory budget.
fn most_frames(network: &Network) -> usize {
    let settings = &network.settings;
    let budgets = settings.kept_scorers().map(|it| it.memory_budget());
    let budget = if settings.components > 0 {
        FEATURE_BYTES
    } else {
        budgets.fold(FEATURE_BYTES, usize::min)
    };
    (budget / (4 * network.shapes().0.size())).max(2)
}

fn matrix(values: Vec<f32>, columns: usize) -> Array2<f32> {
    Array2::from_shape_vec((values.len() / columns, columns), values).expect("rows are whole")
}

pub fn nothing_to_fit(frames: &dyn Frames) -> Error {
    let problem = format!("there are no readable frames to train on in {}", frames.origin());
    Error::invalid(problem, "give known frames that are not copies of those that calibrate")
}
