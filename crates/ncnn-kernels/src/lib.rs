//! Fused, vectorised operations for the ncnn workspace, as a burn backend trait.
