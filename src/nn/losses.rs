//! The usual losses, each averaged over the batch.

use crate::graph::{Loss, Mean, Tensor};

/// The mean absolute difference.
pub fn l1<'t>(prediction: Tensor<'t>, target: Tensor<'t>) -> Tensor<'t> {
    prediction.loss(Loss::Absolute, target, Mean::OfBatch)
}

/// The mean square difference.
pub fn mse<'t>(prediction: Tensor<'t>, target: Tensor<'t>) -> Tensor<'t> {
    prediction.loss(Loss::Square, target, Mean::OfBatch)
}

/// The cross-entropy between `sigmoid(logits)` and labels from 0 to 1.
pub fn binary_cross_entropy<'t>(logits: Tensor<'t>, labels: Tensor<'t>) -> Tensor<'t> {
    logits.loss(Loss::Logistic, labels, Mean::OfBatch)
}

/// The cross-entropy between the softmax of each pixel's channels and the classes'
/// probabilities, which are usually one-hot.
pub fn cross_entropy<'t>(logits: Tensor<'t>, probabilities: Tensor<'t>) -> Tensor<'t> {
    let classes = logits.shape().channels as f64;
    -classes * logits.log_softmax().loss(Loss::Product, probabilities, Mean::OfBatch)
}
