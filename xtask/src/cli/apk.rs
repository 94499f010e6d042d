//! `jnipack apk`

use std::path::PathBuf;

use serde_json::json;

use super::output::{Output, findings_text, table};
use crate::{
    android::manifest::PackageName,
    apk::{
        assemble::{AssembleOptions, Assembled, Packed, PackedArchive, Purpose, assemble},
        keystore::{DebugKey, Password, Signing},
    },
    bundle::inputs::Inputs,
    context::Context,
    support::{
        deflate::Level,
        error::{Error, Result},
        units::{count, human_size},
    },
};

/// Make the manifest's app, or put the staged libraries into yours; align it and sign it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  jnipack apk --base app-release-unsigned.apk --out app.apk --ks release.jks --ks-pass env:KS_PASS\n  jnipack apk --out app.apk"
)]
pub struct Args {
    /// The APK to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The staged folder [default: the manifest's `out`, else jniLibs]
    #[arg(long, value_name = "DIR")]
    libs: Option<PathBuf>,
    #[command(flatten)]
    app: AppArgs,
    #[command(flatten)]
    signing: SigningArgs,
}

#[derive(clap::Args)]
pub struct AppArgs {
    /// The app, built without the libraries or with old ones; for `release` also a finished AAB [default: the manifest's [app], else a minimal app for probing]
    #[arg(long, value_name = "APK")]
    pub base: Option<PathBuf>,
    /// Make a minimal app of this name, even if there is an [app] [default: dev.jnipack.probe]
    #[arg(long, value_name = "NAME", conflicts_with = "base")]
    package: Option<PackageName>,
    /// How hard to compress: fast, default or smallest
    #[arg(long, value_name = "LEVEL", default_value_t)]
    level: Level,
}

impl AppArgs {
    pub fn into_options(self, libs: PathBuf, out: PathBuf) -> AssembleOptions {
        let AppArgs { base, package, level } = self;
        AssembleOptions { base, package, level, libs, out, purpose: Purpose::Pack }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Signing")]
pub struct SigningArgs {
    /// A PKCS#12 or JKS keystore
    #[arg(long, value_name = "FILE", group = "key_source")]
    ks: Option<PathBuf>,
    /// The keystore's password: env:NAME, file:PATH, pass:PASSWORD or stdin
    #[arg(long, value_name = "SOURCE", requires = "ks", allow_hyphen_values = true)]
    ks_pass: Option<String>,
    /// The key to use, if the keystore holds several
    #[arg(long, value_name = "ALIAS", requires = "ks")]
    ks_key_alias: Option<String>,
    /// A PKCS#8 private key, in DER or PEM, in place of a keystore
    #[arg(long, value_name = "FILE", group = "key_source", requires = "cert")]
    key: Option<PathBuf>,
    /// That key's X.509 certificate
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<PathBuf>,
    /// The key's own password, given like --ks-pass
    #[arg(long, value_name = "SOURCE", requires = "key_source", allow_hyphen_values = true)]
    key_pass: Option<String>,
    /// Align only, to sign elsewhere
    #[arg(long, conflicts_with_all = ["key_source", "ks_pass", "ks_key_alias", "cert", "key_pass"])]
    unsigned: bool,
}

impl SigningArgs {
    pub fn into_signing(self) -> Result<Signing> {
        // Parsed here and not by clap, whose error would repeat the password.
        let password = |flag: &str, text: Option<String>| {
            text.map(|text| Password::parse(&text).map_err(|error| error.about(flag))).transpose()
        };
        let key_password = password("--key-pass", self.key_pass)?;
        Ok(match (self.ks, self.key.zip(self.cert)) {
            (Some(path), _) => {
                let password = password("--ks-pass", self.ks_pass)?.ok_or_else(|| {
                    Error::usage("--ks needs the keystore's password")
                        .hint("add --ks-pass env:NAME, file:PATH, pass:PASSWORD or stdin")
                })?;
                Signing::Keystore { path, password, alias: self.ks_key_alias, key_password }
            }
            (_, Some((key, certificate))) => {
                Signing::Files { key, certificate, password: key_password }
            }
            _ if self.unsigned => Signing::Unsigned,
            _ => Signing::Debug,
        })
    }
}

pub fn run(args: Args, context: &Context, output: &Output) -> Result<()> {
    let project = context.project()?;
    let signing = args.signing.into_signing()?;
    let libs = project.libs(args.libs.as_deref());
    let options = args.app.into_options(libs, args.out);
    Inputs::of(&project)
        .with_staged(&project, &options.libs)
        .with_all(&options.base)
        .with_all(signing.files())
        .require_distinct(&options.out)?;
    let debug_key =
        options.whole_app(&project).map_or(DebugKey::Allowed, |_| DebugKey::MadeIfMissing);
    let key = signing.load(debug_key, &*context.events)?;
    let assembled = assemble(context, &project, &options, key.as_ref())?;
    let out = options.out.display().to_string();
    let mut result = json!(assembled);
    result["out"] = json!(out);
    result["level"] = json!(options.level.to_string());
    output.result(&result, || {
        let rows = rows(&assembled);
        let signed = match assembled.signer {
            Some(signer) => format!("signed (v2, v3) by {signer}"),
            None => "unsigned".to_owned(),
        };
        let package = &assembled.app.package;
        let size = human_size(assembled.size);
        let before = findings_text(&assembled.findings) + &table(&rows, &[1, 3]);
        format!("{before}wrote {out}: {package}, {size}, {signed}")
    });
    Ok(())
}

/// The table of packed files. An ABI's files from packages and folders share one row.
fn rows(assembled: &Assembled) -> Vec<[String; 5]> {
    let row = |name: String, size, compressed, is_cached: bool| {
        let cached = if is_cached { "cached" } else { "" };
        [name, human_size(size), "→".into(), human_size(compressed), cached.into()]
    };
    let (own, packaged): (Vec<&Packed>, Vec<_>) =
        assembled.libraries.iter().partition(|library| library.package.is_none());
    let mut rows = Vec::new();
    for Packed { abi, name, size, compressed_size, cached, .. } in own {
        rows.push(row(format!("{abi}/{name}"), *size, *compressed_size, *cached));
    }
    for files in packaged.chunk_by(|a, b| a.abi == b.abi) {
        rows.push(row(
            format!("{}: {} of the root", files[0].abi, count(files.len(), "ELF file")),
            files.iter().map(|file| file.size).sum(),
            files.iter().map(|file| file.compressed_size).sum(),
            files.iter().all(|file| file.cached),
        ));
    }
    for PackedArchive { asset, size, compressed_size, cached, .. } in &assembled.archives {
        rows.push(row(asset.clone(), *size, *compressed_size, *cached));
    }
    rows
}
