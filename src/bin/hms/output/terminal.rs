//! Standard error as a progress bar sees it.

use std::io;

use console::Term;
use indicatif::TermLike;

/// A bar fills its line, so the `^C` that a terminal echoes would wrap, and the wrong line be erased.
const ROOM_FOR_ECHO: u16 = 5;

#[derive(Debug)]
pub(super) struct Terminal(Term);

impl Terminal {
    pub(super) fn stderr() -> Self {
        Self(Term::buffered_stderr())
    }
}

macro_rules! delegate {
    ($($method:ident($($argument:ident: $type:ty)?);)+) => {$(
        fn $method(&self $(, $argument: $type)?) -> io::Result<()> {
            self.0.$method($($argument)?)
        }
    )+};
}

impl TermLike for Terminal {
    fn width(&self) -> u16 {
        self.0.width().saturating_sub(ROOM_FOR_ECHO).max(1)
    }

    delegate! {
        move_cursor_up(lines: usize);
        move_cursor_down(lines: usize);
        move_cursor_right(columns: usize);
        move_cursor_left(columns: usize);
        write_line(text: &str);
        write_str(text: &str);
        clear_line();
        flush();
    }
}
