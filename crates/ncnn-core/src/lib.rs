//! Non-overlapping sigmoid CNNs on burn: blocks, training and approximation checks.
