//! The modular paper on BDD: ConvAE or classifier, then PCA, then a one-class SVM.
//!
//! ```text
//! cargo run --release --example bdd_scenes -- SCENES --size 640x400     # in full
//! cargo run --release --example bdd_scenes -- SCENES                    # briefly
//! ```
//!
//! SCENES holds `train/`, `classes/CLASS/`, `test/normal/` and `test/novel/KIND/`. The paper's own
//! frames are not public, so night and weather stand in for its parking and construction.

mod common;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Parser;
use common::{Run, auroc_cell, exit_code, print_heading, show_losses};
use ndarray::{Array2, Axis, s};
use oddroad::data::{Frames, ImageFiles, Size};
use oddroad::methods::{Classifier, ConvAe};
use oddroad::report::{Chart, Marks};
use oddroad::stats::{Confusion, OneClassSvm, roc_curve};
use oddroad::{Device, NetworkSettings, Result, Settings, Training};

const COMPONENTS: [usize; 3] = [2, 4, 7];
/// The paper's two, and a wide kernel.
const GAMMAS: [f64; 3] = [1.0, 15.0, 35.0];
const NU: f64 = 0.05;

#[derive(Parser)]
struct Options {
    scenes: PathBuf,
    #[arg(long, value_name = "WxH", default_value = "128x72")]
    size: Size,
    #[arg(long, default_value_t = 10)]
    epochs: usize,
    #[command(flatten)]
    run: Run,
}

/// The principal components of each set of frames.
struct Points {
    known: Array2<f32>,
    normal: Array2<f32>,
    novel: BTreeMap<String, Array2<f32>>,
}

impl Points {
    /// The paper does not give the scaling that its gammas assume. Here each component is scaled so
    /// that the known frames span 0 to 1.
    fn of(
        method: impl Into<NetworkSettings>,
        known: &ImageFiles,
        options: &Options,
        device: &Device,
    ) -> Result<Self> {
        let Options { scenes, size, epochs, run } = options;
        let network = method.into().with_size(*size).with_epochs(*epochs);
        let settings = Settings { seed: run.seed, ..Settings::new(network) };
        let detector = Training::new(device, &settings).observe(show_losses).run(known)?;

        let known = detector.pipeline().points(device, known)?;
        let [low, high] = [f32::min, f32::max]
            .map(|pick| known.fold_axis(Axis(0), f32::NAN, |&a, &b| pick(a, b)));
        let scaled = |points: Array2<f32>| (points - &low) / (&high - &low);
        let [normal, novel] =
            ["normal", "novel"].map(|it| ImageFiles::find([scenes.join("test").join(it)]));
        let (normal, novel) = (normal?, novel?);
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        (0..novel.count()).for_each(|it| {
            kinds.entry(novel.class(it).unwrap_or("novel".into())).or_default().push(it)
        });
        let all_novel = scaled(detector.pipeline().points(device, &novel)?);
        Ok(Self {
            normal: scaled(detector.pipeline().points(device, &normal)?),
            novel: kinds
                .into_iter()
                .map(|(kind, rows)| (kind, all_novel.select(Axis(0), &rows)))
                .collect(),
            known: scaled(known),
        })
    }

    /// The scores of the normal frames and of each kind, by an SVM on the first `components`.
    fn scores(
        &self,
        device: &Device,
        components: usize,
        gamma: f64,
    ) -> Result<(Vec<f32>, Vec<Vec<f32>>)> {
        let first = s![.., ..components.min(self.known.ncols())];
        let svm = OneClassSvm::fit(self.known.slice(first), NU, Some(gamma))?;
        let score = |points: &Array2<f32>| Ok(svm.score(device, points.slice(first))?.to_vec());
        Ok((score(&self.normal)?, self.novel.values().map(score).collect::<Result<_>>()?))
    }

    /// Figure 4.
    fn first_two(&self) -> Chart {
        let mut chart = Chart::new("The test frames", ["first component", "second component"]);
        for (name, points) in [(&"normal".into(), &self.normal)].into_iter().chain(&self.novel) {
            chart.add(
                name,
                Marks::Dots,
                points.rows().into_iter().map(|it| (it[0].into(), it[it.len().min(2) - 1].into())),
            );
        }
        chart
    }

    /// Figure 5, and the area under each curve.
    fn curves(&self, device: &Device, run: &Run) -> Result<()> {
        let kinds: Vec<_> = self.novel.keys().map(String::as_str).collect();
        print_heading("AUROC of the ConvAE", &[&["Components", "Gamma"], &kinds[..]].concat());
        let chart =
            |kind: &&str| Chart::new(*kind, ["normal frames flagged", "novel frames flagged"]);
        let mut charts: Vec<_> = kinds.iter().map(chart).collect();
        for (components, gamma) in
            COMPONENTS.into_iter().flat_map(|it| GAMMAS.map(|gamma| (it, gamma)))
        {
            let (normal, novel) = self.scores(device, components, gamma)?;
            let cells: Vec<_> = novel.iter().map(|novel| auroc_cell(&normal, novel)).collect();
            println!("| {components} | {gamma} | {} |", cells.join(" | "));
            for (chart, novel) in
                charts.iter_mut().zip(&novel).filter(|_| components != COMPONENTS[1])
            {
                chart.add(
                    format!("{components} components, γ {gamma}"),
                    Marks::Line,
                    roc_curve(&normal, novel),
                );
            }
        }
        kinds
            .iter()
            .zip(&charts)
            .try_for_each(|(kind, chart)| run.save(&format!("roc-{kind}.svg"), chart))
    }

    /// Rows of Table 1: the frames outside the SVM's own boundary, on seven components.
    fn print_rates(&self, method: &str, device: &Device) -> Result<()> {
        for gamma in GAMMAS {
            let (normal, novel) = self.scores(device, 7, gamma)?;
            let counts: Vec<_> =
                novel.iter().map(|novel| Confusion::above(0.0, &normal, novel)).collect();
            let rates = [counts[0].false_alarm_rate()]
                .into_iter()
                .chain(counts.iter().map(Confusion::detection_rate));
            let cells: Vec<_> = rates.map(|rate| format!("{:.1}%", 100.0 * rate)).collect();
            println!("| {method} | {gamma} | {} |", cells.join(" | "));
        }
        Ok(())
    }
}

fn reproduce(options: Options) -> Result<()> {
    let (device, run) = (options.run.device()?, &options.run);
    let find = |folder| ImageFiles::find([options.scenes.join(folder)]);
    let convae = Points::of(ConvAe::default(), &find("train")?, &options, &device)?;
    let classifier = Points::of(Classifier::default(), &find("classes")?, &options, &device)?;

    run.save("components.svg", &convae.first_two())?;
    convae.curves(&device, run)?;
    let kinds = convae.novel.keys().map(String::as_str);
    print_heading(
        "Table 1: frames flagged",
        &Vec::from_iter(["Features", "Gamma", "normal"].into_iter().chain(kinds)),
    );
    convae.print_rates("convae", &device)?;
    classifier.print_rates("classifier", &device)
}

fn main() -> std::process::ExitCode {
    exit_code(reproduce(Options::parse()))
}
