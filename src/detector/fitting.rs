//! What training does once it has a network: the later stages, calibration, and a look back.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::index::sample;

use super::events::Reporter;
use super::maps::Levels;
use super::steps::nothing_to_fit;
use super::{Event, ScorerName, Settings, Stages, held_out};
use crate::data::{Frames, Place, Subset};
use crate::pipeline::{Extras, batch_for, finite};
use crate::stats::{Calibration, Colours};
use crate::{Device, Error, Result};

/// What the held-out frames say of known frames.
#[derive(Clone, Debug)]
pub(super) struct Norms {
    /// For every scorer that the stages allow, so that one can be swapped for another.
    pub calibrations: BTreeMap<ScorerName, Calibration>,
    pub map_scale: Option<[f32; 2]>,
    pub colours: Colours,
}

/// Frames, each with how unlike the known frames it is.
type Ranked = Vec<(Place, f32)>;

pub(super) struct Fitting<'a, 'r> {
    pub device: &'a Device,
    pub settings: &'a Settings,
    pub stages: &'a mut Stages,
    pub reporter: &'a mut Reporter<'r>,
}

impl Fitting<'_, '_> {
    /// Returns the number of frames that the stages were fitted on.
    pub fn fit(&mut self, frames: &dyn Frames, mut random: impl Rng) -> Result<usize> {
        let (all, taken) =
            (frames.count(), frames.count().min(self.stages.most_frames(self.settings)));
        self.reporter.report(Event::Fitting { frames: taken, of: all })?;
        let mut indices = sample(&mut random, all, taken).into_vec();
        indices.sort_unstable();
        let tried = &mut |outcome| self.reporter.tried(outcome);
        let survey =
            self.stages.survey(self.device, &Subset::new(frames, indices), &mut random, tried)?;
        let count = survey.known.len();
        if count == 0 {
            return Err(nothing_to_fit(frames));
        }
        self.stages.fit(self.device, self.settings, survey).map(|()| count)
    }

    /// Also returns how the held-out frames rank.
    pub fn calibrate(&mut self, frames: &dyn Frames) -> Result<(Norms, Ranked)> {
        let (stages, settings) = (&*self.stages, self.settings);
        let names = stages.scorers(settings);
        if !names.contains(&settings.scorer) {
            let problem = "the principal components leave no residual to score";
            return Err(Error::invalid(problem, "lower --components"));
        }
        self.reporter.report(Event::Calibrating(frames.count()))?;
        let mut pass = stages.pipeline().run(
            self.device,
            batch_for(settings.format, frames.count()),
            |signals| {
                let (scores, map, _) =
                    stages.trace(signals, &names, Extras { map: true, ..Extras::default() });
                scores.into_iter().chain(map).collect()
            },
        )?;
        let mut scores: BTreeMap<_, _> = names.iter().map(|&name| (name, Vec::new())).collect();
        let (mut places, mut colours, mut levels) = (Vec::new(), Vec::new(), Levels::default());
        pass.stream_readable(
            frames,
            &mut |outcome| self.reporter.tried(outcome),
            |index, rows| {
                for (name, row) in names.iter().zip(&rows.outputs) {
                    scores.entry(*name).or_default().push(finite(row[0])?);
                }
                rows.outputs[names.len()..].iter().for_each(|map| levels.add(map));
                colours.push(Colours::of_frame(rows.pixels, settings.format.grey));
                places.push(frames.place(index));
                Ok(())
            },
        )?;
        held_out::require_enough(places.len(), frames, settings)?;

        let ranked =
            places.into_iter().zip(scores[&self.ranking_scorer()].iter().copied()).collect();
        let calibrations: BTreeMap<_, _> =
            scores.into_iter().map(|(name, it)| (name, Calibration::new(it))).collect();
        if let Some(svm) = &stages.svm
            && calibrations[&ScorerName::Svm].p_value(svm.rho()) > settings.false_alarm_rate
        {
            self.reporter.report(Event::GammaTooLarge)?;
        }
        Ok((
            Norms { calibrations, map_scale: levels.scale(), colours: Colours::fit(&colours) },
            ranked,
        ))
    }

    /// Reports the `count` highest of the fitted frames and of those that are ranked already.
    pub fn list_strangest(
        &mut self,
        fitted: &dyn Frames,
        mut ranked: Ranked,
        count: usize,
    ) -> Result<()> {
        let stages = &*self.stages;
        if let Some(neighbours) = &stages.neighbours {
            let places = stages.known.iter().map(|known| known.place.clone());
            ranked.extend(places.zip(neighbours.score_own(self.device)?));
        } else {
            let (scorers, batch) =
                ([self.ranking_scorer()], batch_for(self.settings.format, fitted.count()));
            let mut pass = stages
                .pipeline()
                .run(self.device, batch, |it| stages.trace(it, &scorers, Extras::default()).0)?;
            pass.stream_readable(
                fitted,
                &mut |outcome| self.reporter.tried(outcome),
                |index, rows| {
                    ranked.push((fitted.place(index), rows.outputs[0][0]));
                    Ok(())
                },
            )?;
        }
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(count);
        self.reporter.report(Event::Strangest(ranked))
    }

    /// Neighbours can leave a frame out of its own score, so they rank where there are any.
    fn ranking_scorer(&self) -> ScorerName {
        if self.stages.neighbours.is_some() { ScorerName::Knn } else { self.settings.scorer }
    }
}
