//! Lists the known frames that are least like the rest, since some of them may not belong.

use std::collections::HashSet;

use super::events::{Event, StrangeFrame};
use super::fitting::{Calibrated, Fitting};
use crate::Result;
use crate::data::{Frames, Place};
use crate::detector::{Inference, Network, Signals, batch_for, judge_of, scale_of};
use crate::pipeline::Explanation;

impl Fitting<'_, '_> {
    /// Reports the `count` strangest frames. Calibration has not scored any that were `fitted` on.
    pub fn list_strangest(
        &mut self,
        calibrated: &Calibrated,
        fitted: Option<&dyn Frames>,
        count: usize,
    ) -> Result<()> {
        let mut ranked = match fitted {
            None => self.scored_in_folds(calibrated)?,
            Some(fitted) => self.scored_by_each_network(&calibrated.places, fitted)?,
        };
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut listed = HashSet::new();
        let distinct = ranked.into_iter().filter(|frame| listed.insert(frame.place.clone()));
        self.reporter.report(Event::Strangest(distinct.take(count).collect()))
    }

    /// Each frame with the score that it got when its fold was left out.
    fn scored_in_folds(&self, calibrated: &Calibrated) -> Result<Vec<StrangeFrame>> {
        let judge = judge_of(self.networks, &calibrated.scenes, self.false_alarm_rate)?;
        let signals = Vec::from_iter(self.networks.iter().flat_map(Network::signals_in_use));
        let strange = |(frame, margins): (u32, Vec<f32>)| StrangeFrame {
            place: calibrated.places[frame as usize].clone(),
            score: judge.verdict(&margins).score,
            why: judge.why(&margins),
        };
        Ok(judge.margins_of_frames(&signals).into_iter().map(strange).collect())
    }

    /// Each frame by one signal of each network. In an ensemble, the signals become z-scores.
    fn scored_by_each_network(
        &mut self,
        calibrated: &[Place],
        fitted: &dyn Frames,
    ) -> Result<Vec<StrangeFrame>> {
        let mut ranked = Vec::new();
        for index in 0..self.networks.len() {
            let network = &self.networks[index];
            // Neighbours can leave a frame out of its own score, so they rank where there are any.
            let nearest =
                network.stages.explaining(Explanation::Nearest).map(|scorer| scorer.name());
            let mut names = nearest.iter().chain(&network.settings.in_use).copied();
            let Some(name) = names.find(|name| network.stages.signals(name).len() == 1) else {
                continue;
            };
            let why = network.stages.signals(name)[0].name;
            let scores = self.scores_by(index, name, calibrated, fitted)?;
            let [median, spread] = match self.networks.len() {
                1 => [0.0, 1.0],
                _ => scale_of(scores.iter().map(|it| it.1).collect()),
            };
            let strange = |(place, score): (Place, f32)| StrangeFrame {
                place,
                score: (score - median) / spread,
                why,
            };
            ranked.extend(scores.into_iter().map(strange));
        }
        Ok(ranked)
    }

    /// The score of each calibration frame and each fitted one, by the named scorer of one network.
    fn scores_by(
        &mut self,
        index: usize,
        name: &str,
        calibrated: &[Place],
        fitted: &dyn Frames,
    ) -> Result<Vec<(Place, f32)>> {
        let (network, networks) = (&self.networks[index], &self.networks[index..=index]);
        let Signals { frames, values, .. } = &network.calibration[name];
        let places = frames.iter().map(|&frame| calibrated[frame as usize].clone());
        let mut scores = Vec::from_iter(places.zip(values.column(0).to_vec()));

        let (scorer, state) = network.stages.named(name);
        if let Some(own) = scorer.score_known(self.device, state) {
            scores.extend(network.known.iter().map(|known| known.place.clone()).zip(own?));
            return Ok(scores);
        }
        let batch = batch_for(networks, fitted.count());
        let mut pass = Inference::new(self.device, networks, batch, |_, frames, outputs| {
            Ok(vec![
                network.stages.trace(&[name], Some(frames), outputs, &network.framing)?[0].signals,
            ])
        })?;
        pass.stream_frames(fitted, |index, rows| {
            let rows = self.reporter.readable(rows)?;
            scores.extend(rows.map(|rows| (fitted.place(index), rows.outputs[0][0][0])));
            Ok(())
        })?;
        Ok(scores)
    }
}
