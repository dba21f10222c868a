//! The modular detector: `convae`, `classifier`, their scorers, and refitting.

use approx::assert_relative_eq;
use oddroad::demo::Condition;

use crate::workspace::{TINY, Workspace};

const SMALL: &str = "--method convae --size 24x16 --batch 8 --epochs 2";

fn with_scenes() -> Workspace {
    let workspace = Workspace::new();
    workspace.scenes("known", Condition::Clear, 0..100);
    workspace.scenes("normal", Condition::Clear, 200..220);
    workspace.scenes("novel", Condition::Night, 300..310);
    workspace
}

fn auroc(workspace: &Workspace, arguments: &str) -> f64 {
    let run = workspace.run(&format!("eval {arguments} --normal normal --novel novel --json"));
    run.code(0).json()["auroc"].as_f64().unwrap()
}

#[test]
fn a_convae_trained_on_the_gpu_finds_night_with_each_scorer_on_each_executor() {
    let workspace = with_scenes();
    let train = format!("train known --out model {SMALL} --device gpu");
    workspace.run(&train).code(0).says("7 components explain");
    for scorer in ["svm", "knn", "hotelling", "residual", "reconstruction"] {
        assert!(
            auroc(&workspace, &format!("model --scorer {scorer} --device cpu")) > 0.95,
            "{scorer}"
        );
        let [gpu, cpu] = ["gpu", "cpu"].map(|device| {
            workspace
                .run(&format!("score model normal --scorer {scorer} --device {device}"))
                .code(0)
                .rows()
        });
        let epsilon = 1e-4 * cpu.iter().map(|row| row.score.abs()).fold(0.0, f32::max);
        gpu.iter()
            .zip(cpu)
            .for_each(|(a, b)| assert_relative_eq!(a.score, b.score, epsilon = epsilon));
    }
    workspace
        .run("score model normal --scorer latent")
        .code(1)
        .says("this model has no latent scorer");
}

#[test]
fn refitting_keeps_the_network_and_equals_training_with_those_options() {
    let workspace = with_scenes();
    let later = "--components 3 --nu 0.2 --gamma 0.5 --device cpu";
    workspace.run(&format!("train known --out first {SMALL} --device cpu")).code(0);
    workspace.run(&format!("train known --out direct {SMALL} {later}")).code(0);
    let refit = workspace
        .run(&format!("train known --out refit --weights first --epochs 0 {later}"))
        .code(0);
    assert!(!refit.stderr.contains("epoch"));

    let rows = |model| workspace.run(&format!("score {model} normal --device cpu")).code(0).rows();
    assert_eq!(rows("refit"), rows("direct"));
    assert_ne!(rows("refit"), rows("first"));
    let info = workspace.run("info refit --json").code(0).json();
    assert_eq!((&info["fitted_gamma"], &info["steps"]), (&0.5.into(), &20.into()));
    assert_eq!(info["explained_variance"].as_array().unwrap().len(), 3);

    workspace.run("train known --out more --weights first --epochs 1 --device cpu").code(0);
    assert_eq!(workspace.run("info more --json").json()["steps"], 30);
    workspace
        .run("train known --out x --weights first --size 32x16")
        .code(1)
        .says("24x16 colour, not");
    workspace.run("train known --out first --weights first").code(1).says("one of the inputs");
    workspace.run("train known --method convae --out x --epochs 0").code(2).says("--weights");
}

#[test]
fn a_refit_never_calibrates_on_frames_that_the_network_has_seen() {
    let workspace = with_scenes();
    workspace
        .run(&format!("train known --calibrate normal --out first {SMALL} --device cpu"))
        .code(0);
    let refit = "--out refit --weights first --epochs 0 --device cpu";
    workspace
        .run(&format!("train known {refit}"))
        .code(1)
        .says("0 held-out frames that the weights were not");

    // Copies of five fitted frames, under other names.
    workspace.scenes("normal/copies", Condition::Clear, 0..5);
    workspace
        .run(&format!("train known --calibrate normal {refit}"))
        .code(0)
        .says("fitted on 5 of the");
    assert_eq!(workspace.run("info refit --json").json()["calibration_frames"], 20);
}

#[test]
fn any_network_goes_with_any_scorer_on_features() {
    let workspace = with_scenes();
    for options in [
        format!("{TINY} --epochs 2 --scorer knn --components 4"),
        format!("{SMALL} --components 0"),
        "--method convae --network hasan --size 21x13 --epochs 1 --grey --scorer hotelling".into(),
    ] {
        workspace.run(&format!("train known --out model {options} --device cpu")).code(0);
        assert!(auroc(&workspace, "model --device cpu") > 0.9, "{options}");
    }
    let no_residual =
        format!("train known --out model {TINY} --epochs 1 --scorer residual --device cpu");
    workspace.run(&no_residual).code(1).says("lower --components");
}

#[test]
fn a_classifier_learns_the_subfolders() {
    let workspace = with_scenes();
    let train = |data| {
        let options = SMALL.replace("convae", "classifier");
        workspace.run(&format!("train {data} --out model {options} --device cpu"))
    };
    train("known").code(1).says("frames outside any class");
    workspace.scenes("classes/clear", Condition::Clear, 0..50);
    train("classes").code(1).says("fewer than two classes");

    workspace.scenes("classes/snow", Condition::Snow, 50..100);
    train("classes/snow classes/clear").code(0);
    let log = train("classes").code(0).stderr;
    let last_loss = log.rsplit_once("cross-entropy ").unwrap().1.lines().next().unwrap();
    assert!(last_loss.parse::<f32>().unwrap() < 0.3, "{log}");
    assert_eq!(
        workspace.run("info model --json").json()["classes"].to_string(),
        r#"["clear","snow"]"#
    );
    assert!(auroc(&workspace, "model --device cpu") > 0.9);
}

#[test]
fn awkward_frames_work_or_say_why_not() {
    let workspace = with_scenes();
    workspace.scenes("three", Condition::Clear, 0..3);
    let train = |data: &str| {
        workspace
            .run(&format!("train {data} --calibrate normal --out model --method convae --epochs 1"))
    };
    train("three --size 24x16 --nu 0.02").code(0).says("2 components (the frames do not span 7)");
    train("known --size 24x16 --gamma 1e9").code(0).says("can flag no frame");
    train("three --size 7x16").code(2).says("at least 8 pixels");
    train("three --size 12x16 --network hasan").code(2).says("at least 13 pixels");
    train("three --size 8x8 --latent 5").code(0).says("--latent has no effect");

    (0..5).for_each(|copy| {
        workspace.write(&format!("same/{copy}.png"), workspace.read("three/0.png"))
    });
    train("same --size 24x16").code(1).says("all 5 are equal");
}

#[test]
fn an_ensemble_has_one_calibration_and_says_why() {
    let workspace = with_scenes();
    let options =
        "--size 24x16 --batch 8 --epochs 2 --base-width 4 --latent 6 --nu 0.1 --device cpu";
    let train = workspace
        .run(&format!("train known --out model --method convae,ganomaly {options}"))
        .code(0);
    assert!(!train.stderr.contains("no effect"), "{}", train.stderr);
    let rows = workspace
        .run("score model normal novel --maps maps --report page.html --features all.npy")
        .code(0)
        .rows();
    assert!(rows.iter().all(|row| row.why.as_deref() == row.novel.then_some("unfamiliar")));
    assert!(
        rows[20..].iter().all(|row| row.novel)
            && rows[..20].iter().filter(|row| row.novel).count() <= 2
    );
    assert!(String::from_utf8_lossy(&workspace.read("all.npy")).contains("(30, 198)"));

    // Each network is the one that its method would train alone.
    let scores = |arguments| {
        Vec::from_iter(
            workspace
                .run(&format!("score {arguments} novel --device cpu"))
                .code(0)
                .rows()
                .iter()
                .map(|it| it.score),
        )
    };
    workspace.run(&format!("train known --out alone --method ganomaly {options}")).code(0);
    assert_eq!(scores("model --scorer latent"), scores("alone"));
    workspace.run("train known --out refit --weights model --epochs 0 --device cpu").code(0);
    assert_eq!(scores("refit"), scores("model"));
    let strangest = |methods| {
        let refit =
            format!("train known --out refit --weights model --epochs 0 --method {methods}");
        let listed = workspace.run(&format!("{refit} --device cpu")).code(0).stdout;
        assert!(listed.contains("known"), "{listed}");
        listed
    };
    assert_eq!(strangest("convae,ganomaly"), strangest("ganomaly,convae"));
    workspace
        .run("train known --out refit --weights model --epochs 0 --scorer latent --device cpu")
        .code(0)
        .says("convae has no such scorer, so it keeps svm");
    let info = workspace.run("info model --json").code(0).json();
    assert_eq!(
        (&info["method"], &info["networks"][1]["scorer"]),
        (&"convae,ganomaly".into(), &"latent".into())
    );
    workspace
        .run("train known --out other --method convae,convae")
        .code(2)
        .says("each method once");
}
