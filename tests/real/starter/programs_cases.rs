//! What real programs must do inside an app. Their scripts and settings are in tests/app/home.

use crate::support::Ran;

pub struct Case {
    /// A program as `Launcher.command` takes it, and its arguments.
    pub line: &'static str,
    pub code: i32,
    /// Texts that its standard output holds.
    pub says: &'static [&'static str],
}

pub const fn passes(line: &'static str, says: &'static [&'static str]) -> Case {
    Case { line, code: 0, says }
}

impl Case {
    pub fn failure(&self, ran: &Ran) -> Option<String> {
        let Case { line, code, says } = self;
        let passed = ran.code == Some(*code) && says.iter().all(|text| ran.stdout.contains(text));
        let got = format!("{:?}\n{}{}", ran.code, ran.stdout, ran.stderr);
        (!passed).then(|| format!("`{line}` should exit {code} and say {says:?}, but gave {got}"))
    }
}

pub const BUN: &[Case] = &[
    passes("libbun.so --print '6 * 7'", &["42\n"]),
    passes("bun bun.js lookup", &["127.0.0.7\n"]),
    passes("bun bun.js resolve", &["127.0.0.7\n"]),
    passes("bun bun.js absent", &["ENOTFOUND\n"]),
    passes("bun bun.js https", &["hello over HTTPS\n"]),
    passes("bun bun.js untrusted", &["UNABLE_TO_VERIFY_LEAF_SIGNATURE\n"]),
    passes("bun bun.js restart", &["again in /tmp\n"]),
    passes("libbun.so bun.js restart", &["again in /tmp\n"]),
    passes("bun bun.js shell", &["answer-42\n"]),
    passes("bun bun.js user", &["app 10123 app\n"]),
    passes("./script word", &["script got word\n"]),
];

pub const OPENCODE_TURN: Case = passes(
    "libopencode.so run --standalone --auto 'Use the tools.'",
    &["The tools said: [\"answer-42\\n", "the needle lies in row 7431"],
);

pub const CODEX_TURN: Case = passes(
    "libcodex.so exec --skip-git-repo-check 'Use the tools.'",
    &["The tools said", "\\nanswer-42\\n"],
);

pub const AGENTS: &[Case] = &[
    OPENCODE_TURN,
    passes("bun acp.js opencode acp", &["agent 2.2.5\n", "session ses_"]),
    passes("libcodex.so --version", &["codex-cli 0.177.3\n"]),
    CODEX_TURN,
];

/// The output of tests/app/programs/spawn.c.
pub const SPAWNED: &[&str] =
    &["user app\ntemporary file\nchild\nabsent: No such file or directory\n"];

pub const COMPILED: &[Case] = &[
    passes("libgo.so https://model.jnipack.test/hello", &["hello over HTTPS\n"]),
    passes("libgo.so goroutines", &["2000 child\n"]),
    passes("libesbuild.so --bundle --minify project/main.ts", &["console.log(42)"]),
    passes("libspawn.so", SPAWNED),
];
