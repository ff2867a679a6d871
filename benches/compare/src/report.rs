//! The figures as they come, and the headline ratios at the end.

use std::fmt::Display;

/// A ratio's key, with the bound that it must reach.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(&'static str, f64),
    AtMost(&'static str, f64),
}

#[derive(Default)]
pub struct Report(Vec<(Target, f64)>);

impl Target {
    fn key(self) -> &'static str {
        let (Self::AtLeast(key, _) | Self::AtMost(key, _)) = self;
        key
    }

    /// Shows a ratio beside its bound.
    pub fn judge(self, ratio: f64) {
        let (bound, holds) = match self {
            Self::AtLeast(_, bound) => (format!("at least {bound}"), ratio >= bound),
            Self::AtMost(_, bound) => (format!("at most {bound}"), ratio <= bound),
        };
        show(self.key(), format!("{ratio:.2} ({bound}{})", if holds { "" } else { ": MISSED" }));
    }
}

impl Report {
    pub fn ratio(&mut self, target: Target, ratio: f64) {
        self.0.push((target, ratio));
    }

    pub fn finish(self, json: bool) {
        println!("ratios");
        let mut object = serde_json::Map::new();
        for (target, ratio) in self.0 {
            target.judge(ratio);
            object.insert(target.key().to_owned(), ratio.into());
        }
        if json {
            println!("{}", serde_json::Value::Object(object));
        }
    }
}

pub fn show(label: impl Display, figure: impl Display) {
    println!("  {:<52} {figure}", label.to_string());
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..1e-6 => format!("{:.1} ns", seconds * 1e9),
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        _ => format!("{:.1} ms", seconds * 1e3),
    }
}

pub fn rate(events: usize, seconds: f64) -> String {
    format!("{:.0} events/s", events as f64 / seconds)
}
