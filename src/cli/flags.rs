//! The library's remedies name settings in words. The command names its flags in their place.

use std::fmt::Display;

/// Each phrase of a remedy, and what the command says instead.
const PHRASES: &[(&str, &str)] = &[
    ("lower the batch or the size", "lower --batch or --size"),
    ("lower the batch", "lower --batch"),
    ("a batch of 1 at the size", "--batch 1 --size"),
    ("  a batch of ", "  --batch "),
    ("lower the learning rate", "lower --learning-rate"),
    ("lower the number of components", "lower --components"),
    ("raise the false-alarm rate", "raise --false-alarm-rate"),
    ("give calibration frames that", "give --calibrate frames that"),
    ("give calibration frames", "give --calibrate"),
    ("at least 1, or starting weights", "at least 1, or --weights"),
    ("give it as starting weights", "give it as --weights FILE"),
    ("or zero epochs", "or --epochs 0"),
    ("refit the model's weights with the scorer", "train with --weights MODEL --epochs 0 --scorer"),
    ("choose another scorer", "choose another --scorer"),
    ("train the method", "use --method"),
    ("train another method", "train with another --method"),
    ("leave out the settings that differ", "leave out the options that differ"),
    ("do not resume,", "leave out --resume"),
    ("check the GPU's driver", "test the driver with `oddroad check`"),
    ("until it passes a check", "until it passes `oddroad check --device NUMBER`"),
    ("compute on the CPU", "use --device cpu"),
    ("or another device", "or another --device"),
    ("compute in f32", "use --precision f32"),
    ("measure without a profile", "leave out --profile"),
    ("take fewer of them", "take fewer with --every"),
    ("choose a camera, or take all cameras", "choose with --camera NAME, or give --camera all"),
    ("say which ids they are", "give --mask-ids train or --mask-ids label"),
    ("give labels as JSON files, or masks as", "give --labels JSON files, or --masks"),
    (
        "leave out the input options, or name an input format",
        "leave out --input-option, or add --input-format",
    ),
    ("give one number, or none", "give --camera one number, or leave it out"),
    ("raise the budget", "raise --record-budget"),
    ("with extralayers 0", "with --extralayers 0"),
];

pub fn named_in(message: &impl Display) -> String {
    PHRASES
        .iter()
        .fold(message.to_string(), |message, (words, flags)| message.replace(words, flags))
}
