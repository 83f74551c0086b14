//! Testbenches and golden models for the nearbank circuits.
