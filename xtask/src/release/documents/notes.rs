//! Release notes: versions, sizes and their change, the gates, and what to check a download by.

use super::{Gate, GateStatus, NO_APP, Release};
use crate::report::{
    model::SizeReport,
    render::{
        escape::code,
        markdown,
        view::{self, Align, Row, Table, name, strong, words},
    },
};

fn gates(gates: &[Gate]) -> Table {
    let row = |gate: &Gate| {
        let label = gate.status.label();
        let status = if gate.status == GateStatus::Skipped { strong(label) } else { words(label) };
        Row::new([name(gate.name), status, words(&gate.detail)])
    };
    Table {
        title: vec![words("Gates")],
        columns: &[("Gate", Align::Left), ("Result", Align::Left), ("Detail", Align::Left)],
        rows: gates.iter().map(row).collect(),
        notes: Vec::new(),
    }
}

pub fn render(release: &Release, report: &SizeReport) -> String {
    let app = &release.apk;
    let mut tables = vec![view::files(report)];
    tables.extend(report.comparison.iter().map(|comparison| view::changes(report, comparison)));
    tables.push(gates(&release.gates));
    let sections: String = tables.iter().map(|table| markdown::section(table, 2) + "\n").collect();
    let signer = match app.cert_sha256 {
        Some(sha256) => format!("SHA-256 of the signing certificate: `{sha256}`"),
        None => "**The APK is unsigned.**".to_owned(),
    };
    let no_app = if app.holds_app { String::new() } else { format!("**{NO_APP}**\n\n") };
    format!(
        "# {}\n\n{no_app}{sections}## Checksums\n\n- SHA-256 of {}: `{}`\n- {signer}\n",
        code(&app.title()),
        code(&app.file),
        app.sha256,
    )
}
