//! A report held against the manifest's budgets.

use serde::Serialize;

use super::model::SizeReport;
use crate::{
    project::budget::{Budgets, Limit},
    support::{
        error::{Error, Result},
        units::{count, human_size},
    },
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Spending {
    /// The manifest's key, or a file's name.
    pub budget: String,
    pub limit: u64,
    pub used: u64,
    pub over: u64,
}

/// Every budget that applies. Growth applies only once the report has a comparison.
pub fn spending(report: &SizeReport, budgets: &Budgets) -> Vec<Spending> {
    let spend = |budget: &str, limit: Option<Limit>, used: u64| {
        let Limit(limit) = limit?;
        Some(Spending { budget: budget.to_owned(), limit, used, over: used.saturating_sub(limit) })
    };
    let growth = report.comparison.as_ref().zip(budgets.growth).and_then(|(comparison, growth)| {
        let (before, after) = (comparison.before.download, comparison.after.download);
        spend("growth", Some(Limit(growth.allowance(before))), after.saturating_sub(before))
    });
    let totals = [
        spend("total", budgets.total, report.totals.disk),
        spend("download", budgets.download, report.totals.download),
        spend("install", budgets.install, report.totals.install),
        growth,
    ];
    let files = (report.files.iter())
        .map(|file| spend(&report.label(file), budgets.file(file.name.as_str()), file.size));
    files.chain(totals).flatten().collect()
}

/// An error that gives each overshoot, in exact bytes too, since rounding can hide a small one.
pub fn verdict(spending: &[Spending]) -> Result<()> {
    let line = |Spending { budget, limit, used, over }: &Spending| {
        let (over_by, used, limit) = (human_size(*over), human_size(*used), human_size(*limit));
        let exact = if *over < 1024 { String::new() } else { format!(" ({over} bytes)") };
        format!("\n  {budget} is over by {over_by}{exact}: {used}, with a budget of {limit}")
    };
    let lines: Vec<_> = spending.iter().filter(|it| it.over > 0).map(line).collect();
    if lines.is_empty() {
        return Ok(());
    }
    Err(Error::check(format!("{} exceeded{}", count(lines.len(), "budget"), lines.concat()))
        .hint("make the bundle smaller, or raise the limit under `[budget]` in the manifest"))
}
