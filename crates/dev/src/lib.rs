//! Checks that the corpus tool, the property tests and the fuzz targets share.

pub mod audit;
pub mod comparison;
pub mod generate;
pub mod refactoring;
pub mod structured;
