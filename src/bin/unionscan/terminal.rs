//! Text for people: colour, width and messages.

use std::borrow::Cow;
use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use unicode_width::UnicodeWidthStr;

pub use crate::printable::{is_unprintable, printable};

/// Whether `--quiet` was given.
pub static QUIET: AtomicBool = AtomicBool::new(false);

/// What a stream can show.
#[derive(Clone, Copy)]
pub struct Screen {
    /// `None` unless the stream is a terminal.
    pub width: Option<usize>,
    colour: bool,
}

#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Kept,
    Warning,
    Error,
}

impl Screen {
    pub fn of(stream: &impl IsTerminal) -> Self {
        if !stream.is_terminal() {
            return Self { width: None, colour: false };
        }
        let measured = terminal_size::terminal_size().map(|(width, _)| usize::from(width.0));
        let width = measured.or_else(|| env::var("COLUMNS").ok()?.parse().ok()).unwrap_or(80);
        Self { width: Some(width), colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && !is_dumb() }
    }

    pub fn of_stdout() -> Self {
        Self::of(&io::stdout())
    }

    pub fn is_terminal(self) -> bool {
        self.width.is_some()
    }

    pub fn paint(self, tone: Tone, text: &str) -> String {
        let code = match tone {
            Tone::Strong => "1",
            Tone::Faint => "2",
            Tone::Kept => "32",
            Tone::Warning => "1;33",
            Tone::Error => "1;31",
            Tone::Plain => "",
        };
        if self.colour && !code.is_empty() { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }

    /// A bar of `cells` cells, in which any part above nothing and below all shows as such.
    pub fn bar(self, part: u64, whole: u64, cells: usize) -> String {
        let rounded = (part as f64 / whole as f64 * cells as f64).round() as usize;
        let filled = rounded.clamp(usize::from(part > 0), cells - usize::from(part < whole));
        self.paint(Tone::Kept, &"█".repeat(filled)) + &self.paint(Tone::Faint, &"░".repeat(cells - filled))
    }
}

pub fn is_dumb() -> bool {
    env::var_os("TERM").is_some_and(|name| name == "dumb")
}

pub fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

pub fn warn(message: &str) {
    if !is_quiet() {
        announce(Tone::Warning, "warning", message);
    }
}

/// Prints a labelled message of one or more lines to stderr.
pub fn announce(tone: Tone, label: &str, message: &str) {
    let lines: Vec<_> = message.split('\n').map(printable).collect();
    to_stderr(&format!("{}: {}\n", Screen::of(&io::stderr()).paint(tone, label), lines.join("\n")));
}

pub fn to_stderr(text: &str) {
    // There is nowhere left to report a failure to.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// At most `width` cells of the text, ending in `…` if it was cut.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    // Prefixes are measured whole, since an emoji's width is not the sum of its characters'.
    let ends: Vec<usize> = text.char_indices().map(|(end, _)| end).take(4 * width + 1).collect();
    let fitting = ends.partition_point(|&end| text[..end].width() < width);
    format!("{}…", &text[..ends[fitting.saturating_sub(1)]]).into()
}

pub fn pad(text: &str, width: usize, to_the_right: bool) -> String {
    let spaces = " ".repeat(width.saturating_sub(text.width()));
    if to_the_right { spaces + text } else { format!("{text}{spaces}") }
}

/// `1,234,567`
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 file`, `2,000 files`
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn byte_size(bytes: u64) -> String {
    let unit = [("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)].into_iter().find(|unit| bytes as f64 >= unit.1);
    unit.map_or_else(|| counted(bytes, "byte"), |(name, size)| format!("{:.1} {name}", bytes as f64 / size))
}
