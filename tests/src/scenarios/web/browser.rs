//! Chromium, driven by its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::Server;

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
];
const PATIENCE: Duration = Duration::from_secs(60);

pub fn chromium() -> Option<&'static str> {
    let is_on_path = |name: &&str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(name).exists())
    };
    ["chromium", "chromium-browser"].into_iter().find(is_on_path)
}

/// One tab.
pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    origin: String,
    _profile: TempDir,
}

impl Browser {
    pub fn start(server: &Server) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        // It reads the protocol from descriptor 3, and writes it to 4.
        command.args(["-c", "exec \"$@\" 3<&0 4>&1 >/dev/null 2>&1", "sh", chromium().unwrap()]);
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium will not start as root with its sandbox.
        command.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let origin = format!("http://127.0.0.1:{}", server.http_port.unwrap());
        let mut browser = Self { process, replies, session: None, calls: 0, origin, _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }));
        browser.session = Some(attached["sessionId"].take());
        browser
    }

    /// Gives NULL if the call fails, as one does while a page is being replaced.
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_mut().unwrap(), "{message}\0").unwrap();
        loop {
            let mut reply = Vec::new();
            self.replies.read_until(0, &mut reply).unwrap();
            let mut reply: Value = serde_json::from_slice(reply.strip_suffix(b"\0").expect("Chromium ended")).unwrap();
            if reply["id"] == self.calls {
                return reply["result"].take();
            }
        }
    }

    pub fn set_width(&mut self, width: u32) {
        let screen = json!({ "width": width, "height": 700, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }))["result"]["value"].take()
    }

    /// Runs a script, and waits until another document has loaded.
    pub fn leave_by(&mut self, script: &str) {
        self.evaluate(&format!("window.isOld = true; {script}"));
        let started = Instant::now();
        while self.evaluate("!window.isOld && document.readyState == 'complete'") != true {
            assert!(started.elapsed() < PATIENCE, "no page came after: {script}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Gives the document as it is after loading, and after running any script.
    pub fn open(&mut self, path: &str) -> String {
        self.leave_by(&format!("location = {}", json!(format!("{}{path}", self.origin))));
        self.evaluate("document.documentElement.outerHTML").as_str().unwrap().to_owned()
    }
}

impl Drop for Browser {
    /// It ends, with all its processes, when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}
