//! Incremental neural networks for regression, grown one neuron at a time.
