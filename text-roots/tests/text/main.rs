//! Texts, through the public interface.

mod fixture;
mod limits;
mod model;
mod pressure;
mod surrogates;
mod versions;
