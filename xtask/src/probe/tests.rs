use super::{
    failure::Failure,
    kinds::sse,
    seccomp,
    sites::adb::{android, install, listing},
};
use crate::{project::manifest::Manifest, support::error::Result};

/// Four lines, so that a probe's `run` is on line 5.
const HEAD: &str = "[[file]]\nname = \"libtool.so\"\npath = \"tool\"\n[[probe]]\n";
const COMMAND: &str = "run = [\"libtool.so\"]\n";
const SERVER: &str = "run = [\"libtool.so\", \"{{port}}\"]\n[[probe.http]]\nrequest = \"GET /\"\n";

fn parse(probe: &str) -> Result<Manifest> {
    Manifest::parse("jnipack.toml", &format!("{HEAD}{probe}"), &[])
}

#[test]
fn mistakes_have_a_line_and_a_fix() {
    let step = "[[probe.http]]\nrequest = \"GET /\"\nbody = \"\"\n";
    let call = "[[probe.rpc]]\nmethod = \"m\"\n";
    for (probe, line, words) in [
        ("name = \"a\"".into(), 4, "add `run = …`"),
        ("run = []".into(), 5, "[\"libtool.so\", \"-V\"]"),
        ("run = [\"libtool.so -V\"]".into(), 5, "then each argument"),
        ("run = [\"libtool.so\", \"\\u0000\"]".into(), 5, "NUL"),
        ("run = [\"libtool.so\", \"{{verison}}\"]".into(), 5, "use version, base-version"),
        ("run = [\"libtool.so\", \"{{model-url}}\"]".into(), 5, "[probe.model]"),
        (format!("{COMMAND}stdot = \"a\""), 6, "did you mean `stdout`"),
        (format!("{COMMAND}stdout = {{ contain = \"a\" }}"), 6, "did you mean `contains`"),
        (format!("{COMMAND}stdout = {{ matches = \"(\" }}"), 6, "unclosed group"),
        (format!("{COMMAND}stdout = {{}}"), 6, "expects nothing"),
        (format!("{COMMAND}stdout = 42"), 6, "in quotes"),
        (format!("{COMMAND}timeout = 0"), 6, "1 to 86400 seconds"),
        (format!("{COMMAND}env = {{ \"A;b\" = \"\" }}"), 6, "cannot name a variable"),
        (format!("{COMMAND}port = 80"), 6, "add `[[probe.http]]` steps"),
        (format!("{COMMAND}[[probe]]\n{COMMAND}"), 7, "two probes are named `libtool.so`"),
        (format!("{COMMAND}{step}"), 6, "which port"),
        (format!("{COMMAND}port-pattern = 'on \\d+'\n{step}"), 6, "exactly one group"),
        (format!("{COMMAND}port = 1\nport-pattern = '(1)'\n{step}"), 7, "already chosen"),
        (format!("{COMMAND}exit = 1\n{call}"), 6, "split it in two"),
        (format!("{COMMAND}{call}notify = true"), 6, "add a step without `notify`"),
        (format!("{COMMAND}{call}params = [\"{{{{a}}}}\"]\ncapture.a = \"/a\""), 8, "earlier step"),
        (format!("{COMMAND}{call}capture.port = \"/a\""), 8, "cannot be named `port`"),
        (SERVER.into(), 7, "a status alone proves nothing"),
        (format!("{SERVER}status = 401"), 6, "at least one step"),
        (format!("{SERVER}jsn = {{}}"), 8, "did you mean `json`"),
        (format!("{SERVER}json = {{ \"data.items[0]\" = 1 }}"), 8, "\"/data/items/0\""),
        (format!("{SERVER}json = {{ \"/a\" = {{ type = \"list\" }} }}"), 8, "array, object"),
        (SERVER.replace("GET /", "GET http://example.test/"), 7, "such as `GET /health`"),
        (format!("{SERVER}body = \"\"\n{call}"), 9, "split it in two"),
    ] {
        let error = parse(&probe).unwrap_err();
        let whole = format!("{error} {}", error.hint.as_deref().unwrap_or_default());
        assert!(whole.starts_with(&format!("jnipack.toml:{line}: ")), "{whole}");
        assert!(whole.contains(words), "{whole}");
    }
}

proptest::proptest! {
    #![proptest_config(crate::support::seeded())]

    #[test]
    fn damage_is_a_usage_error_or_nothing(at in 0..SERVER.len(), cut in 0..9usize, insert in ".{0,6}") {
        let rest = &SERVER[SERVER.len().min(at + cut)..];
        if let Err(error) = parse(&format!("{}{insert}{rest}body = \"\"", &SERVER[..at])) {
            assert_eq!(error.kind, crate::support::error::ErrorClass::Usage);
        }
    }

    #[test]
    fn a_listed_device_is_read_back(serial in "[A-Z0-9.:-]{1,20}", model in "[A-Za-z0-9]{1,9}") {
        let text = format!("* daemon started\r\nList of devices attached\r\n{serial}\tdevice model:{model}\r\n");
        let listed = listing::devices(&text).unwrap();
        let rows: Vec<_> = listed.iter().map(|row| (&row.serial, row.model.as_ref())).collect();
        assert_eq!(rows, [(&serial, Some(&model))]);
    }

    #[test]
    fn noise_is_never_taken_for_an_answer(text in r"(List of devices attached\n|Failure \[|Package \[a\] |[0-9A-F :=\[\]\n-]|.){0,60}") {
        assert_eq!(listing::devices(&text).is_some(), text.contains("List of devices attached"));
        assert_eq!(android::Device::parse(&text).model, None);
        assert!(android::InstalledApp::parse(&text, "a").is_none());
        assert!(android::listeners(&text).is_empty());
        assert!(android::contents(&text).is_empty());
        assert_eq!(Failure::of_loader(&text), None);
        assert_eq!(sse::first_data(text.as_bytes()).unwrap(), None);
        assert!(install::explain(&text).hint.is_some());
        let mut trace = seccomp::Trace::default();
        trace.read_line(&text);
        assert!(trace.trapped_at(28).is_empty());
    }
}
