//! Compressive sensing on burn: measurement, decoders and image metrics.
