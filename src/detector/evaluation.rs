//! A detector's figures on frames whose truth is known.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::judge::Score;
use crate::stats::{Confusion, auroc, auroc_interval, average_precision};
use crate::{Error, Result};

/// What is known of a frame beforehand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Truth {
    /// Nothing is known.
    Unknown,
    /// The frame is normal.
    Normal,
    /// The frame is novel, and perhaps of a named kind.
    Novel(Option<String>),
}

/// How well one set of novel frames is told from the normal ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figures {
    /// How often a novel frame outscores a normal one. Chance is 0.5.
    pub auroc: f64,
    /// The AUROC's 95% interval, if the frames are independent.
    pub auroc_interval: [f64; 2],
    /// The area under the precision-recall curve. Chance is the share of frames that are novel.
    pub average_precision: f64,
    /// The share of normal frames that were flagged.
    pub false_alarm_rate: f64,
    /// The share of novel frames that were flagged.
    pub detection_rate: f64,
    /// The counts behind those two rates.
    pub confusion: Confusion,
}

impl Figures {
    /// Compares the scores of normal frames with those of novel ones. Neither may be empty.
    pub fn new(normal: &[Score], novel: &[Score]) -> Result<Self> {
        if normal.is_empty() || novel.is_empty() {
            let missing = if normal.is_empty() { "normal" } else { "novel" };
            let problem = format!("there are no readable {missing} frames to evaluate on");
            return Err(Error::invalid(problem, "give at least one of each"));
        }
        let flagged = |scores: &[Score]| scores.iter().filter(|score| score.novel).count();
        let confusion = Confusion::of([normal, novel].map(flagged), [normal.len(), novel.len()]);
        let [normal, novel] =
            [normal, novel].map(|scores| scores.iter().map(|it| it.score).collect::<Vec<_>>());
        let auroc = auroc(&normal, &novel);
        Ok(Self {
            auroc,
            auroc_interval: auroc_interval(auroc, normal.len(), novel.len()),
            average_precision: average_precision(&normal, &novel),
            false_alarm_rate: confusion.false_alarm_rate(),
            detection_rate: confusion.detection_rate(),
            confusion,
        })
    }
}

/// The figures for all the novel frames together, and for each kind of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The figures for all the novel frames.
    #[serde(flatten)]
    pub pooled: Figures,
    /// The figures for each kind, against all the normal frames.
    pub kinds: BTreeMap<String, Figures>,
    /// Why the flagged frames were flagged.
    pub why: WhyCounts,
}

/// The reasons for the flagged frames of an evaluation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WhyCounts {
    /// The reasons for the false alarms.
    pub normal: Reasons,
    /// The reasons for all the novel frames.
    pub novel: Reasons,
    /// The reasons for each kind of novel frame.
    pub kinds: BTreeMap<String, Reasons>,
}

/// The number of flagged frames with each [`why`](Score::why).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reasons(pub BTreeMap<&'static str, usize>);

impl Reasons {
    /// Counts the reasons among these scores.
    pub fn of<'a>(scores: impl IntoIterator<Item = &'a Score>) -> Self {
        let mut reasons = Self::default();
        scores.into_iter().for_each(|score| reasons.add(score));
        reasons
    }

    /// Counts one more frame's reason, if it has one.
    pub fn add(&mut self, score: &Score) {
        if let Some(why) = score.why {
            *self.0.entry(why).or_default() += 1;
        }
    }

    /// Each reason and its count, the commonest first.
    pub fn ranked(&self) -> Vec<(&'static str, usize)> {
        let mut ranked = Vec::from_iter(self.0.iter().map(|(&why, &count)| (why, count)));
        ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        ranked
    }
}

/// The commonest reasons and the count of the rest, such as `rain 30, snow 2`.
impl fmt::Display for Reasons {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut ranked = self.ranked();
        if ranked.len() > 4 {
            let others = ranked.drain(3..).map(|(_, count)| count).sum();
            ranked.push(("others", others));
        }
        Vec::from_iter(ranked.iter().map(|(why, count)| format!("{why} {count}")))
            .join(", ")
            .fmt(formatter)
    }
}

impl Evaluation {
    /// Takes each frame's truth and score.
    pub fn new(frames: &[(Truth, Score)]) -> Result<Self> {
        let (mut normal, mut novel, mut by_kind) = (vec![], vec![], BTreeMap::<_, Vec<_>>::new());
        for (truth, score) in frames {
            match truth {
                Truth::Unknown => {}
                Truth::Normal => normal.push(*score),
                Truth::Novel(kind) => {
                    novel.push(*score);
                    kind.iter()
                        .for_each(|kind| by_kind.entry(kind.clone()).or_default().push(*score));
                }
            }
        }
        let why = WhyCounts {
            normal: Reasons::of(&normal),
            novel: Reasons::of(&novel),
            kinds: by_kind
                .iter()
                .map(|(kind, scores)| (kind.clone(), Reasons::of(scores)))
                .collect(),
        };
        let kinds = by_kind.into_iter().map(|(kind, of)| Ok((kind, Figures::new(&normal, &of)?)));
        Ok(Self {
            pooled: Figures::new(&normal, &novel)?,
            kinds: kinds.collect::<Result<_>>()?,
            why,
        })
    }
}
