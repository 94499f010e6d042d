//! The whole pipeline, from the lock to a folder that can be published, or to none.

pub mod app_bundle;
mod cited_license;
pub mod documents;
pub mod folder;
mod gates;
mod steps;
mod unstarted;

use std::path::{Path, PathBuf};

use self::{
    documents::{
        Component, Outcome, Release, ReleasedApk, notes, notices, probed::Probed,
        root::ShippedRoot, sbom,
    },
    folder::{Artifact, Draft, SUMMARY},
    steps::{Step, Steps},
};
use crate::{
    apk::{assemble, checks::SignerPolicy, keys::SigningKey, verify::map_archive},
    app::terminal,
    bundle::{
        Bundle,
        layout::{Layout, Place},
        resolve::Trust,
        staged::StagedFile,
        verify,
    },
    checks::role::Role,
    context::Context,
    fetch::{self, receipt::Summary},
    probe::{ProbeOptions, coverage::Coverage, report::ProbeReport},
    project::{
        Project,
        manifest::FileSpec,
        record::{Record, Root},
    },
    report::{
        self, RELEASED_REPORT, measure,
        model::SizeReport,
        render::{html, markdown, svg, view::Detail},
    },
    support::{
        error::{Error, Result},
        files,
        units::{count, human_size},
    },
};

pub struct ReleaseOptions {
    /// How to build the APK. Here its `out` is the release folder.
    pub assembly: assemble::AssembleOptions,
    pub baseline: Option<PathBuf>,
    /// The base, if it is an app bundle, which is signed already. Otherwise the release is an APK.
    pub app_bundle: Option<PathBuf>,
    /// The APK stays unsigned without a key.
    pub key: Option<SigningKey>,
    pub signer: SignerPolicy,
    /// How to run the probes. None skips them.
    pub probes: Option<ProbeOptions>,
    pub skip_budgets: bool,
    pub skip_docs: bool,
}

pub struct Released {
    pub release: Release,
    pub report: SizeReport,
    pub steps: Vec<Step>,
    pub artifacts: Vec<Artifact>,
}

/// Checks what would otherwise fail only after minutes of work.
fn check_ready(project: &Project, options: &ReleaseOptions) -> Result<()> {
    if let SignerPolicy::Only(expected) = options.signer
        && let Some(found) = options.key.as_ref().map(SigningKey::fingerprint)
        && found != expected
    {
        return Err(Error::check(format!(
            "the key's certificate is not the expected one\n  found:    {found}\n  expected: {expected}"
        ))
        .hint("sign with the key of the earlier releases: Android installs no update from another"));
    }
    options.assembly.base.as_deref().map(map_archive).transpose()?;
    match &options.probes {
        Some(probes) if !project.manifest.all_probes().is_empty() => {
            Coverage::plan(project, None, probes).map(drop)
        }
        _ => Ok(()),
    }
}

fn components<'a>(
    context: &Context,
    project: &'a Project,
    bundle: &'a Bundle,
    record: &'a Record,
) -> Result<Vec<Component<'a>>> {
    let component = |spec: &'a FileSpec| {
        let pin = bundle.entry(spec.abi, spec.name.as_str()).and_then(|entry| entry.pin.as_ref());
        let staged = record.file(spec.abi, &spec.name);
        let (pin, staged) = pin.zip(staged).expect("`verify` checked the record");
        let mut component = Component::pinned(&project.manifest, spec, pin, staged);
        if let Some(license) = component.credit.license {
            component.license_file = cited_license::read(context, project, spec, license)
                .map_err(|error| error.about(format!("the licence of {}", spec.name)))?;
        }
        Ok(component)
    };
    let starters = record.files.iter().filter(|file| file.role == Role::Starter);
    let locked = project.manifest.bundle(record.runtime.as_ref()).into_iter().map(component);
    locked.chain(starters.map(Component::starter).map(Ok)).collect()
}

/// The roots that ship. Their copyright files are read from `unpacked`, which the gates have checked.
fn shipped_roots<'a>(
    project: &'a Project,
    roots: &'a [Root],
    unpacked: &Path,
) -> Result<Vec<ShippedRoot<'a>>> {
    let read = |root: &'a Root| {
        let paths =
            root.recorded.archives().map(|it| Place::Archive(&it.asset).in_folder(unpacked));
        let archives = paths.map(|path| files::map(&path)).collect::<Result<Vec<_>>>()?;
        ShippedRoot::read(&project.manifest, root, &archives)
    };
    roots.iter().map(read).collect()
}

/// `show_probes` gets the report of each run of the probes, whether it passed or not.
pub fn release(
    context: &Context,
    project: &mut Project,
    options: ReleaseOptions,
    show_probes: &dyn Fn(&ProbeReport),
) -> Result<Released> {
    check_ready(project, &options)?;
    let baseline = options.baseline.as_ref().map(|it| report::baseline(project, it)).transpose()?;
    let draft = Draft::open(&options.assembly.out)?;
    let out = draft.path("app.apk");
    let assembly =
        assemble::AssembleOptions { out, purpose: assemble::Purpose::Release, ..options.assembly };
    let mut steps = Steps { events: &*context.events, done: Vec::new() };

    let record = steps.make("fetch", || {
        let locked = fetch::FetchOptions { out: assembly.libs.clone(), locked: true };
        let record = fetch::fetch(context, project, &locked)?.staged.record;
        let Summary { files, packages, .. } = Summary::of(&record);
        let mut detail = format!("{} as locked", count(files, "file"));
        if packages > 0 {
            detail += &format!(", with {}", count(packages, "package"));
        }
        detail.extend(record.runtime.iter().map(|name| format!(", runtime {name}")));
        Ok((record, Outcome::passed(detail)))
    })?;
    // Later steps are given the runtime, so that none can fall back to another.
    let context = &Context { runtime: record.runtime.clone(), ..context.clone() };
    steps.check("verify", || {
        // The APK is proved from the downloads themselves, in a later step.
        verify::require_clean(
            &verify::folder(context, project, &assembly.libs, Trust::Store)?.findings,
        )?;
        let files = count(Summary::of(&record).files, "file");
        Ok(Outcome::passed(format!("{files} hashed and checked")))
    })?;
    let own_app = assembly.whole_app(project);
    let app = steps.make("apk", || {
        let (app, manifest) = if let Some(base) = &options.app_bundle {
            app_bundle::copy(base, &assembly.out, options.signer)
                .map_err(|it| it.about(base.display()))?
        } else {
            let built = assemble::assemble(context, project, &assembly, options.key.as_ref())?;
            let content = files::existing_content(&assembly.out)?;
            let app = ReleasedApk::new(&built.app, Layout::Apk, content, built.signer);
            (
                ReleasedApk { holds_app: assembly.base.is_some() || own_app.is_some(), ..app },
                built.app,
            )
        };
        if manifest.debuggable {
            context.events.notice("the base is debuggable, and so the release is");
        }
        fs_err::rename(&assembly.out, draft.path(&app.file))?;
        let signed = if app.cert_sha256.is_some() { "signed" } else { "unsigned" };
        let detail = format!("{}, {signed}", human_size(app.size));
        Ok((app, Outcome::passed(detail)))
    })?;
    let apk = draft.path(&app.file);
    let allowed_findings =
        steps.make("verify-apk", || gates::verify_apk(context, project, &apk, app.cert_sha256))?;
    let is_probed = options.probes.is_some() && !project.manifest.all_probes().is_empty();
    let mut places =
        Vec::from_iter(StagedFile::all(&record).map(|file| file.place).chain([Place::RECORD]));
    places.retain(|place| is_probed || matches!(place, Place::Archive(_)));
    gates::unpack(&apk, &places, &draft.scratch())?;
    let probes = steps.make("probes", || match &options.probes {
        None => Ok((Probed::default(), Outcome::skipped())),
        Some(_) if project.manifest.all_probes().is_empty() => {
            Ok((Probed::default(), Outcome::unused("the manifest has none")))
        }
        Some(probes) => {
            gates::probes(context, project, &record, &draft.scratch(), probes, show_probes)
        }
    })?;
    let bundle = Bundle::locked(context, project, Some(&record), Trust::Store)?;
    let unstarted = unstarted::commands(project, &bundle, &record, &assembly.libs, &probes.runs)?;
    let report = steps.make("budgets", || {
        let mut report = measure::apk(project, &apk)?;
        report.assess(baseline.as_ref(), &project.manifest.budgets);
        let outcome = if options.skip_budgets {
            Outcome::skipped()
        } else {
            gates::budgets(project, &report)?
        };
        Ok((report, outcome))
    })?;
    steps.check("docs", || {
        if options.skip_docs { Ok(Outcome::skipped()) } else { gates::docs(context, project) }
    })?;

    let downloads = own_app.map(|app| terminal::downloads(context, project, app));
    let downloads = downloads.transpose()?.unwrap_or_default();
    let mut components = components(context, project, &bundle, &record)?;
    components.extend(own_app.map(|_| Component::app_classes()));
    components.extend(downloads.iter().map(|it| Component::of_terminal(&project.manifest, it)));
    let roots = shipped_roots(project, &bundle.roots, &draft.scratch())?;
    notices::gaps(&components, &roots).iter().for_each(|gap| context.events.notice(gap));
    let mut artifacts =
        vec![Artifact { name: app.file.clone(), size: app.size, sha256: app.sha256 }];
    let release = Release {
        release_format: documents::FORMAT,
        jnipack: env!("CARGO_PKG_VERSION"),
        manifest: record.manifest.clone(),
        runtime: record.runtime.clone(),
        apk: app,
        gates: steps.done.iter().map(|step| step.gate.clone()).collect(),
        probes,
        unstarted_commands: unstarted,
        allowed_findings,
    };
    for (name, text) in [
        ("RELEASE-NOTES.md", notes::render(&release, &report)),
        ("THIRD-PARTY-NOTICES.md", notices::render(&release.apk, &components, &roots)),
        (SUMMARY, release.to_json()),
        ("sbom.cdx.json", sbom::render(&release, &components, &roots)),
        ("size-report.html", html::render(&report)),
        (RELEASED_REPORT, report.to_json()),
        ("size-report.md", markdown::render(&report, Detail::All)),
        ("size-report.svg", svg::render(&report)),
    ] {
        artifacts.push(draft.write(name, &text)?);
    }
    let artifacts = draft.publish(artifacts, &context.store()?, &*context.events)?;
    Ok(Released { artifacts, release, report, steps: steps.done })
}
