//! `hms completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::App;
use crate::arguments::Arguments;
use crate::failure::Outcome;

const EXAMPLES: &str = "\
Examples:
  source <(hms completions bash)
  hms completions fish > ~/.config/fish/completions/hms.fish";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Options {
    /// The shell
    shell: Shell,
}

pub(crate) fn run(app: &App, options: Options) -> Outcome {
    // The generator panics if it cannot write, so it never gets the pipe.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Arguments::command(), "hms", &mut script);
    app.output.line(String::from_utf8_lossy(&script).trim_end())
}
