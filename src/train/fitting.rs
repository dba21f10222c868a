//! What follows the networks' training: fitting the scorers, and calibration.

use std::collections::BTreeMap;

use rand_chacha::ChaCha8Rng;

use super::calibration::{Collector, calibrate};
use super::events::{Event, Reporter};
use super::feature_bank::FeatureBank;
use super::folds::score_folds;
use super::groups::{ENOUGH_DRIVES, Groups};
use crate::data::{Frames, Place};
use crate::detector::{Drive, Judge, Network, Signals, judge_of};
use crate::pipeline::Needs;
use crate::stats::Colours;
use crate::{Device, Result};

/// The fewest frames of a drive that is listed, and the most drives.
const DRIVE_FRAMES: usize = 10;
const LISTED_DRIVES: usize = 20;

pub struct Fitting<'a, 'r> {
    pub device: &'a Device,
    pub networks: &'a mut [Network],
    pub false_alarm_rate: f64,
    pub random: ChaCha8Rng,
    pub reporter: &'a mut Reporter<'r>,
}

/// What calibration learns beside each network's signals.
pub struct Calibrated {
    /// The place and the scene of each calibration frame.
    pub places: Vec<Place>,
    pub scenes: Vec<u32>,
    pub colours: Colours,
    pub drives: Vec<Drive>,
}

impl Fitting<'_, '_> {
    /// Fits pretrained networks' scorers on all the frames, and calibrates them by folds.
    pub fn by_folds(&mut self, frames: &dyn Frames) -> Result<Calibrated> {
        let Self { device, false_alarm_rate: rate, .. } = *self;
        let mut feature_bank = FeatureBank::extract(
            device,
            self.networks,
            frames,
            Some(rate),
            &mut self.random,
            self.reporter,
        )?;
        let groups = Groups::new(
            feature_bank.signatures.view(),
            |row| frames.drive(feature_bank.indices[row]),
            true,
        );
        groups.require_enough(&frames.origin(), rate)?;
        feature_bank.fit(device, self.networks, frames)?;

        let (rows, scenes) = (
            0..feature_bank.indices.len(),
            Vec::from_iter(groups.scene_of.iter().map(|&it| it as u32)),
        );
        let folds: Vec<_> = rows.clone().map(|row| groups.fold(row)).collect();
        for (network, extracted) in self.networks.iter_mut().zip(&mut feature_bank.networks) {
            self.reporter.report(Event::Folds {
                method: network.settings.method.name(),
                frames: rows.len(),
                scenes: groups.scene_count(),
            })?;
            let (mut collector, scorers) =
                (std::mem::take(&mut extracted.collector), fitted_scorers(network, false));
            score_folds(
                device,
                (network, extracted),
                &scorers,
                &folds,
                &mut collector,
                self.reporter,
            )?;
            collector.finish(network);
        }

        let judge = judge_of(self.networks, &scenes, rate)?;
        let drive_of: Vec<_> = rows.map(|row| groups.drive(row)).collect();
        let needs_own_folds = (2..2 * ENOUGH_DRIVES).contains(&groups.drive_names.len())
            && !groups.keeps_drives_whole;
        let mut signals = Vec::new();
        for (network, extracted) in self.networks.iter().zip(&feature_bank.networks) {
            let mut collector = Collector::default();
            if needs_own_folds {
                self.reporter.report(Event::LeavingOutDrives(drive_of.len()))?;
                score_folds(
                    device,
                    (network, extracted),
                    &fitted_scorers(network, true),
                    &drive_of,
                    &mut collector,
                    self.reporter,
                )?;
            }
            let mut own = collector.signals(network);
            let in_use = network.settings.in_use.iter();
            signals.extend(
                in_use.map(|name| {
                    own.remove(name).unwrap_or_else(|| network.calibration[name].clone())
                }),
            );
        }
        let drives = drives(
            &judge,
            &Vec::from_iter(&signals),
            &drive_of,
            &groups,
            needs_own_folds || groups.keeps_drives_whole,
        );
        let places = feature_bank.indices.iter().map(|&index| frames.place(index)).collect();
        Ok(Calibrated { places, scenes, colours: Colours::fit(&feature_bank.colours), drives })
    }

    /// Fits the scorers on some frames, and calibrates on others. Where those were held out of the known
    /// frames, `groups` has each one's row among them.
    pub fn by_held_out(
        &mut self,
        fitted: &dyn Frames,
        held_out: &dyn Frames,
        groups: Option<(&Groups, &[usize])>,
    ) -> Result<Calibrated> {
        for network in self.networks.iter_mut() {
            network.stages = crate::detector::Stages::unfitted(&network.scorers_to_keep()?);
        }
        if self.networks.iter().any(|network| network.settings.fits_scorers()) {
            let feature_bank = FeatureBank::extract(
                self.device,
                self.networks,
                fitted,
                None,
                &mut self.random,
                self.reporter,
            )?;
            feature_bank.fit(self.device, self.networks, fitted)?;
        }
        if !self.reporter.copies.is_empty() {
            self.reporter.report(Event::Copies(self.reporter.copies.len()))?;
        }
        let colours = calibrate(self.device, self.networks, held_out, self.reporter)?;
        let places = (0..held_out.count()).map(|index| held_out.place(index)).collect();
        let Some((groups, rows)) = groups else {
            return Ok(Calibrated {
                places,
                scenes: (0..held_out.count() as u32).collect(),
                colours,
                drives: Vec::new(),
            });
        };
        let scenes: Vec<_> = rows.iter().map(|&row| groups.scene_of[row] as u32).collect();
        let judge = judge_of(self.networks, &scenes, self.false_alarm_rate)?;
        let signals: Vec<_> = self.networks.iter().flat_map(Network::signals_in_use).collect();
        let drive_of: Vec<_> = rows.iter().map(|&row| groups.drive(row)).collect();
        Ok(Calibrated {
            places,
            scenes,
            colours,
            drives: drives(&judge, &signals, &drive_of, groups, groups.keeps_drives_whole),
        })
    }

    /// Warns of a scorer whose highest possible score is no rarer than the false-alarm rate.
    pub fn check_ceilings(&mut self, scenes: &[u32]) -> Result<()> {
        for network in self.networks.iter() {
            for (scorer, fitted) in &network.stages.scorers {
                let Some(ceiling) = scorer.ceiling(fitted) else { continue };
                let judge = Judge::new(
                    &[&network.calibration[scorer.name()]],
                    scenes,
                    self.false_alarm_rate,
                );
                if judge.is_ok_and(|judge| !judge.is_novel(ceiling)) {
                    self.reporter.report(Event::CannotFlag(scorer.name()))?;
                }
            }
        }
        Ok(())
    }
}

fn fitted_scorers(
    network: &Network,
    only_in_use: bool,
) -> Vec<std::sync::Arc<dyn crate::pipeline::Scorer>> {
    let held =
        network.stages.scorers.iter().map(|it| &it.0).filter(|it| it.needs() != Needs::Network);
    held.filter(|it| !only_in_use || network.settings.in_use.contains(&it.name()))
        .cloned()
        .collect()
}

/// How often the frames of each drive are flagged by these signals.
fn drives(
    judge: &Judge,
    signals: &[&Signals],
    drive_of: &[usize],
    groups: &Groups,
    is_left_out: bool,
) -> Vec<Drive> {
    let mut counts = BTreeMap::<_, [usize; 2]>::new();
    for (frame, margins) in judge.margins_of_frames(signals) {
        let [frames, flagged] = counts.entry(drive_of[frame as usize]).or_default();
        (*frames, *flagged) = (*frames + 1, *flagged + usize::from(judge.verdict(&margins).novel));
    }
    let drive = |(drive, [frames, flagged]): (usize, [usize; 2])| Drive {
        name: groups.drive_names[drive].clone(),
        frames,
        flagged,
        is_left_out,
    };
    let mut drives: Vec<_> = counts
        .into_iter()
        .map(drive)
        .filter(|it| it.frames >= DRIVE_FRAMES && groups.drive_names.len() > 1)
        .collect();
    drives.sort_by(|a, b| (b.flagged * a.frames).cmp(&(a.flagged * b.frames)));
    drives.truncate(LISTED_DRIVES);
    drives
}
