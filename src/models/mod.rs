//! The networks that the detectors are built on.

pub mod ganomaly;
