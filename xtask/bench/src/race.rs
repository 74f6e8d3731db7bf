//! Runs several bodies in turns and keeps their samples.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// The name under which Sessile runs.
pub const OURS: &str = "sessile";

/// One entrant's work. It returns what it measured.
pub type Body<'a, T> = Box<dyn FnMut() -> Result<T> + 'a>;

/// Entrants that do the same work.
pub struct Race<'a, T = Duration> {
    pub entrants: Vec<(&'static str, Body<'a, T>)>,
}

/// Every sample of a race.
pub struct Samples<T>(Vec<(&'static str, T)>);

impl<'a, T> Race<'a, T> {
    /// A race with Sessile's body as its first entrant.
    pub fn new(ours: impl FnMut() -> Result<T> + 'a) -> Self {
        Self { entrants: vec![(OURS, Box::new(ours))] }
    }

    pub fn add(&mut self, name: &'static str, body: impl FnMut() -> Result<T> + 'a) {
        self.entrants.push((name, Box::new(body)));
    }

    /// Runs each entrant once a round.
    pub fn run(mut self, rounds: u32) -> Result<Samples<T>> {
        let mut samples = Vec::new();
        for _ in 0..rounds {
            for (name, body) in &mut self.entrants {
                samples.push((*name, body().with_context(|| format!("running {name}"))?));
            }
        }
        Ok(Samples(samples))
    }
}

impl<T> Samples<T> {
    /// Each entrant's lowest `figure`.
    pub fn best(&self, figure: impl Fn(&T) -> f64) -> Figures {
        Figures(self.0.iter().map(|(name, sample)| (*name, figure(sample))).collect())
    }

    /// The highest `figure` of Sessile, for a ceiling that must hold in every run.
    pub fn our_worst(&self, figure: impl Fn(&T) -> f64) -> f64 {
        let ours = self.0.iter().filter(|(name, _)| *name == OURS);
        ours.map(|(_, sample)| figure(sample)).fold(0.0, f64::max)
    }
}

impl Samples<Duration> {
    /// Each entrant's best time for one of `count` operations, in seconds.
    pub fn best_each(&self, count: u64) -> Figures {
        self.best(|time| time.as_secs_f64() / count as f64)
    }
}

/// Figures of a race, where lower is better.
pub struct Figures(Vec<(&'static str, f64)>);

impl Figures {
    /// The best of those entrants among `names` that ran.
    pub fn best_of(&self, names: &[&str]) -> Option<(&'static str, f64)> {
        let named = self.0.iter().filter(|(name, _)| names.contains(name));
        named.copied().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The figure of an entrant that always runs.
    pub fn of(&self, name: &str) -> f64 {
        self.best_of(&[name]).expect("the entrant ran").1
    }
}

/// How long `work` takes.
pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed())
}
