//! What a report's figures mean, in words.

use serde::Serialize;

use super::percent;
use crate::Figures;

#[derive(Serialize)]
pub struct Verdict {
    /// `good`, `mixed` or `bad`.
    tone: &'static str,
    headline: String,
    detail: String,
}

/// For frames whose truth is unknown.
pub fn of_counts(novel: usize, frames: usize, rate: f64, calibration_frames: usize) -> Verdict {
    let share = novel as f64 / frames.max(1) as f64;
    // Both these frames and those that set the threshold are samples.
    let deviation =
        (rate * (1.0 - rate) * (1.0 / frames.max(1) as f64 + 1.0 / calibration_frames as f64))
            .sqrt();
    let usual = format!("The model flags about {} of the frames that it knows", percent(rate));
    let (tone, detail) = match share > rate + 2.5 * deviation {
        true => (
            "bad",
            format!(
                "{usual}, so this is more than chance explains. Start with the most novel frames below."
            ),
        ),
        false => (
            "good",
            format!(
                "{usual}, so chance could explain this many. Single frames may still be worth a look."
            ),
        ),
    };
    Verdict {
        tone,
        headline: format!("{novel} of {frames} frames are novel ({}).", percent(share)),
        detail,
    }
}

/// `trivial` is the best AUROC of the trivial baselines, and `rate` the false-alarm rate that the model
/// promises. `kinds` has each kind's figures, and that AUROC on it.
pub fn of_figures(
    pooled: &Figures,
    trivial: f64,
    rate: f64,
    kinds: &[(&str, &Figures, f64)],
) -> Verdict {
    let (tone, how) = match pooled.auroc_interval {
        [_, high] if high < 0.5 => ("bad", "ranks novel frames as more familiar than normal ones"),
        [low, _] if low <= 0.5 => ("bad", "is not shown to beat chance on these frames"),
        _ if pooled.detection_rate < 0.5 => ("bad", "misses most of the novel frames"),
        _ if pooled.false_alarm_rate > 2.0 * rate + 0.05 => ("bad", "flags too many normal frames"),
        _ if pooled.auroc < trivial => {
            ("mixed", "ranks frames worse than brightness or mean colour does")
        }
        [low, _] if low >= 0.9 && pooled.detection_rate >= 0.8 => {
            ("good", "tells novel frames from normal ones well")
        }
        _ => ("mixed", "tells novel frames from normal ones in part"),
    };
    let mut detail = format!(
        "It flags {} of the novel frames and {} of the normal ones, with an AUROC of {:.3}.",
        percent(pooled.detection_rate),
        percent(pooled.false_alarm_rate),
        pooled.auroc,
    );
    let mut list = |opening: &str, holds: &dyn Fn(&Figures, f64) -> bool| {
        let names: Vec<_> = kinds.iter().filter(|it| holds(it.1, it.2)).map(|it| it.0).collect();
        if !names.is_empty() {
            detail += &format!(" {opening}: {}.", names.join(", "));
        }
    };
    list("It misses most frames of", &|figures, _| figures.detection_rate < 0.5);
    list("Brightness or mean colour alone ranks as well on", &|figures, trivial| {
        trivial >= figures.auroc
    });
    Verdict { tone, headline: format!("The model {how}."), detail }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::Confusion;

    #[test]
    fn a_good_ranking_alone_is_not_headed_as_good() {
        let headline = |detection_rate, false_alarm_rate, trivial| {
            let figures = Figures {
                auroc: 0.96,
                auroc_interval: [0.93, 0.98],
                average_precision: 0.9,
                false_alarm_rate,
                detection_rate,
                confusion: Confusion::of([0, 0], [100, 100]),
            };
            of_figures(&figures, trivial, 0.05, &[]).headline
        };
        assert!(headline(0.9, 0.05, 0.7).contains("well"));
        assert!(headline(0.04, 0.0, 0.7).contains("misses most"));
        assert!(headline(0.9, 0.3, 0.7).contains("too many"));
        assert!(headline(0.9, 0.05, 0.99).contains("worse than brightness"));
    }
}
