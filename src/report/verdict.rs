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

/// `kinds` has each kind's figures, and the best AUROC of the trivial baselines on it.
pub fn of_figures(pooled: &Figures, kinds: &[(&str, &Figures, f64)]) -> Verdict {
    let (tone, how) = match pooled.auroc_interval {
        [low, _] if low >= 0.9 => ("good", "tells novel frames from normal ones well"),
        [low, _] if low > 0.5 => ("mixed", "tells novel frames from normal ones in part"),
        [_, high] if high < 0.5 => ("bad", "ranks novel frames as more familiar than normal ones"),
        _ => ("bad", "is not shown to beat chance on these frames"),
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
