//! Every kernel against the CPU executor in `f64`, and that reference against the definitions,
//! finite differences and PyTorch. PCA and the SVM against scikit-learn.

mod adam;
mod cases;
mod compare;
mod definition;
mod driver;
mod finite_differences;
mod fixture;
mod fusion;
mod kernels;
mod limits;
mod mixed;
mod neighbours;
mod pca;
mod plans;
mod pretrained;
mod properties;
mod pytorch;
mod svm;
mod tracing;
mod translation;
mod variants;
