//! Conditions that are described in words, as a scorer.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use crate::data::Fault;
use crate::error::within;
use crate::pipeline::{
    Embeddings, Evidence, Fitted, Inputs, KnownPoints, Scorer, Signal, SignalKind,
};
use crate::{Device, Error, Result};

/// Every text is one of these, followed by a condition's words.
const SCENES: [&str; 2] = ["a dashcam photo of a road", "a dashcam photo of a city street"];

/// The [handicaps](Signal::handicap). Rain and snow are common and often slight, so they get most of the
/// false alarms.
const SLIGHT: f32 = -1.5;
const PLAIN: f32 = 0.5;
const RARE: f32 = 1.5;

/// Each built-in condition's name, handicap and words.
#[rustfmt::skip]
const TABLE: &[(&str, f32, &[&str])] = &[
    // Light
    ("night",          PLAIN,  &["at night", "in the dark"]),
    ("dusk",           RARE,   &["at dusk", "at sunset"]),
    ("glare",          RARE,   &["with blinding sun glare"]),
    // Weather
    ("rain",           SLIGHT, &["in the rain", "on a rainy day", "with a wet road after rain",
                                 "with raindrops on the windshield"]),
    ("snow",           SLIGHT, &["with snow on the ground", "in winter with snow", "while it is snowing",
                                 "with piles of snow at the roadside"]),
    ("fog",            PLAIN,  &["in thick fog", "in haze"]),
    ("smoke",          RARE,   &["with fire and smoke"]),
    // The road's surface
    ("flood",          PLAIN,  &["that is flooded"]),
    ("unpaved",        PLAIN,  &["that is an unpaved dirt track"]),
    ("roadworks",      PLAIN,  &["with road works, cones and barriers"]),
    ("debris",         RARE,   &["with debris on the road"]),
    // Places
    ("tunnel",         PLAIN,  &["inside a tunnel"]),
    ("garage",         RARE,   &["inside a parking garage"]),
    ("car-park",       RARE,   &["in a parking lot"]),
    ("petrol-station", RARE,   &["at a gas station"]),
    ("bridge",         RARE,   &["on a bridge"]),
    ("level-crossing", RARE,   &["with a railway crossing"]),
    ("toll",           RARE,   &["at a toll booth"]),
    // Unusual road users
    ("crash",          RARE,   &["with a car accident"]),
    ("crowd",          RARE,   &["with a crowd of people on the road"]),
    ("animal",         RARE,   &["with an animal on the road"]),
    ("emergency",      RARE,   &["with an ambulance or a police car"]),
];

/// The [least rise](Signal::least_rise) of a usual condition: about what the slightest takes to stand
/// out in BDD100K. The user's own may be a small part of a frame, and take half as much.
const LEAST_RISE: f64 = 0.09;

const MOST_CONDITIONS: usize = 256;
const LONGEST_NAME: usize = 40;
const LONGEST_TEXT: usize = 1000;

/// How far a frame's embedding lies from a plain road's, towards each of some conditions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    /// The usual conditions.
    pub conditions: Vec<Condition>,
    /// The user's own conditions, which have priority.
    pub watch: Vec<Watched>,
    /// The [least rise](Signal::least_rise) of the usual conditions, along directions of unit length.
    pub least_rise: f64,
}

/// A condition, described in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// The `why` of a frame in this condition.
    pub name: String,
    /// Ways to go on from "a dashcam photo of a road", such as "in the rain".
    pub words: Vec<String>,
    /// See [`Signal::handicap`].
    pub handicap: f32,
}

/// Something that the user watches for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watched {
    /// The `why` of a frame that shows it.
    pub name: String,
    /// What the frame shows, in English, such as "a cyclist".
    pub text: String,
}

impl Default for Conditions {
    fn default() -> Self {
        let condition = |&(name, handicap, words): &(&str, f32, &[&str])| Condition {
            name: name.into(),
            words: words.iter().map(|&words| words.into()).collect(),
            handicap,
        };
        Self {
            conditions: TABLE.iter().map(condition).collect(),
            watch: Vec::new(),
            least_rise: LEAST_RISE,
        }
    }
}

impl Conditions {
    /// Also watches for what `text` describes.
    pub fn watching(mut self, name: &str, text: &str) -> Self {
        self.watch.push(Watched { name: name.into(), text: text.into() });
        self
    }

    /// The usual conditions and then the user's, each with its kind.
    fn all(&self) -> impl Iterator<Item = (Condition, SignalKind)> {
        let watched = self.watch.iter().map(|Watched { name, text }| Condition {
            name: name.clone(),
            words: vec![format!("with {text}")],
            handicap: SLIGHT,
        });
        let usual =
            self.conditions.iter().map(|condition| (condition.clone(), SignalKind::Condition));
        usual.chain(watched.map(|condition| (condition, SignalKind::Watched)))
    }
}

impl Condition {
    fn texts(&self) -> Vec<String> {
        self.words.iter().flat_map(|words| SCENES.map(|scene| format!("{scene} {words}"))).collect()
    }
}

impl Scorer for Conditions {
    fn name(&self) -> &'static str {
        "conditions"
    }

    fn about(&self) -> &'static str {
        "Weather, light, places and whatever else is described in words"
    }

    fn check(&self) -> Result<()> {
        within("the number of conditions", self.all().count(), 1..=MOST_CONDITIONS)?;
        within("the conditions' least rise", self.least_rise, 0.0..=2.0)?;
        for Watched { text, .. } in &self.watch {
            if !text.contains(char::is_alphabetic) || text.len() > LONGEST_TEXT {
                let value = format!("{:?}", String::from_iter(text.chars().take(LONGEST_NAME)));
                let range = format!("a few words, in at most {LONGEST_TEXT} bytes");
                return Err(Error::Setting { what: "a text to watch for", value, range });
            }
        }
        self.all().try_for_each(|(Condition { name, words, handicap }, _)| {
            within("a condition's handicap", handicap, -10.0..=10.0)?;
            within("the number of a condition's descriptions", words.len(), 1..=16)?;
            check_name(&name)
        })
    }

    fn texts(&self) -> Vec<String> {
        self.all()
            .flat_map(|(condition, _)| condition.texts())
            .chain(SCENES.map(String::from))
            .collect()
    }

    fn fit(&self, _: &Device, known: &KnownPoints) -> Result<Fitted> {
        let plain = mean_embedding(known.texts, &SCENES.map(String::from))?;
        let mut directions = Array2::zeros((0, plain.len()));
        for (condition, _) in self.all() {
            let direction = unit_length(mean_embedding(known.texts, &condition.texts())? - &plain);
            directions.push_row(direction.view()).expect("embeddings are equally long");
        }
        Ok(Fitted::default().with("directions", directions))
    }

    fn signals(&self, _: &Fitted) -> Vec<Signal> {
        let signal = |(Condition { name, handicap, .. }, kind)| {
            let share = if kind == SignalKind::Watched { 0.5 } else { 1.0 };
            Signal::new(&name, kind)
                .with_handicap(handicap)
                .with_least_rise(share * self.least_rise as f32)
        };
        self.all().map(signal).collect()
    }

    fn trace<'t>(&self, fitted: &Fitted, inputs: &Inputs<'_, 't>) -> Result<Evidence<'t>> {
        let (features, length) = (inputs.features, inputs.features.shape().channels);
        let directions = fitted.matrix("directions", Some(length))?;
        let directions = features.trace().data([directions.nrows(), 1, 1, length], directions);
        Ok(Evidence::new(features.mix_channels(directions)))
    }
}

/// The mean of some texts' embeddings, at unit length.
fn mean_embedding(embeddings: &Embeddings, texts: &[String]) -> Result<Array1<f32>> {
    let found: Option<Vec<_>> = texts.iter().map(|text| embeddings.get(text).cloned()).collect();
    let sum = found.and_then(|found| found.into_iter().reduce(|sum, embedding| sum + embedding));
    let sum = sum.ok_or_else(|| {
        Error::invalid("the network cannot embed texts", "train the method siglip")
    })?;
    Ok(unit_length(sum))
}

/// A vector of zeros stays so.
fn unit_length(vector: Array1<f32>) -> Array1<f32> {
    &vector / vector.dot(&vector).sqrt().max(f32::MIN_POSITIVE)
}

/// A name goes into CSV files, JSON and pages, so it is kept to what is plain text in all of them.
fn check_name(name: &str) -> Result<()> {
    if [Signal::UNFAMILIAR.name, "object"]
        .into_iter()
        .chain(Fault::ALL.map(|fault| fault.name))
        .any(|taken| taken == name)
    {
        let range =
            "another, since that is the `why` of a camera fault or of another scorer".into();
        return Err(Error::Setting {
            what: "a condition's name",
            value: format!("{name:?}"),
            range,
        });
    }
    let is_plain = |character: char| character.is_alphanumeric() || "-_ ".contains(character);
    if name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_plain)
        && name.chars().count() <= LONGEST_NAME
    {
        return Ok(());
    }
    let value = format!("{:?}", String::from_iter(name.chars().take(2 * LONGEST_NAME)));
    let range = format!(
        "at most {LONGEST_NAME} letters, digits, spaces, - and _, with a letter or a digit first"
    );
    Err(Error::Setting { what: "a condition's name", value, range })
}
