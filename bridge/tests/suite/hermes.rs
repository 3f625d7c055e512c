//! Hermes.
