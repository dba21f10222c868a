//! The built-in methods. Each is an implementation of [`Method`] around a network from
//! [`models`](crate::models).

mod classifier;
mod convae;
mod dino;
mod ganomaly;
mod resnet;
mod siglip;

use std::sync::Arc;

pub use classifier::Classifier;
pub use convae::ConvAe;
pub use dino::Dino;
pub use ganomaly::Ganomaly;
pub use resnet::ResNet;
pub use siglip::SigLip;

use crate::pipeline::Method;

/// Every built-in method, with its default settings.
pub fn built_in() -> Vec<Arc<dyn Method>> {
    vec![
        Arc::new(ResNet {}),
        Arc::new(SigLip::default()),
        Arc::new(Dino {}),
        Arc::new(ConvAe::default()),
        Arc::new(Classifier::default()),
        Arc::new(Ganomaly::default()),
    ]
}
