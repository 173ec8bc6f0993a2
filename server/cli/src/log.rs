//! The log on standard error. A thread of its own writes it, so that a full pipe stalls no statement.

use std::io::{self, Write};
use std::time::Duration;

use clap::ValueEnum;
use parking_lot::{Condvar, Mutex};

/// Lines are gathered for this long, so that a busy server makes few writes.
const GATHERING: Duration = Duration::from_millis(20);

/// Lines that find this much waiting are dropped, and counted.
const MOST_WAITING_BYTES: usize = 4 << 20;

/// How long the process waits for its last lines to be taken.
const FAREWELL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

struct Waiting {
    lines: Vec<u8>,
    dropped: u64,
    is_being_written: bool,
}

static WAITING: Mutex<Waiting> = Mutex::new(Waiting { lines: Vec::new(), dropped: 0, is_being_written: false });
static CHANGED: Condvar = Condvar::new();

pub fn start(format: LogFormat) {
    let builder = tracing_subscriber::fmt().with_writer(|| Line).with_ansi(false).with_target(false);
    match format {
        LogFormat::Text => builder.init(),
        LogFormat::Json => builder.json().flatten_event(true).init(),
    }
    std::thread::spawn(write_forever);
}

/// Waits a short while for all lines to be written.
pub fn flush() {
    CHANGED.wait_while_for(
        &mut WAITING.lock(),
        |waiting| waiting.is_being_written || !waiting.lines.is_empty(),
        FAREWELL,
    );
}

fn write_forever() {
    loop {
        CHANGED.wait_while(&mut WAITING.lock(), |waiting| waiting.lines.is_empty());
        std::thread::sleep(GATHERING);
        let Waiting { lines, dropped, .. } =
            std::mem::replace(&mut *WAITING.lock(), Waiting { lines: Vec::new(), dropped: 0, is_being_written: true });
        // There is nowhere to report that the log cannot be written.
        let _ = io::stderr().write_all(&lines);
        if dropped > 0 {
            tracing::warn!(dropped, "lines of the log were lost, because its reader was too slow");
        }
        WAITING.lock().is_being_written = false;
        CHANGED.notify_all();
    }
}

/// The subscriber writes each line whole, in one call.
struct Line;

impl Write for Line {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut waiting = WAITING.lock();
        if waiting.lines.len() < MOST_WAITING_BYTES {
            waiting.lines.extend_from_slice(line);
        } else {
            waiting.dropped += 1;
        }
        CHANGED.notify_all();
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
