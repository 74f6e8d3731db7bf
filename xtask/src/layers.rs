//! Dependencies point down the layers.

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::workspace;

/// Each folder, and the folders that it may depend on. `xtask` may depend on any.
const LAYERS: [(&str, &[&str]); 9] = [
    ("ownership", &[]),
    ("text-roots", &["ownership"]),
    ("spool", &["ownership"]),
    ("index", &["ownership", "text-roots"]),
    ("context", &["ownership", "text-roots"]),
    ("bridge", &["ownership", "text-roots"]),
    ("formats", &["context", "ownership", "text-roots"]),
    ("session", &["ownership", "text-roots", "spool", "index", "context", "bridge", "formats"]),
    ("cli", &["session"]),
];

pub fn run() -> anyhow::Result<()> {
    let output =
        workspace::cargo().args(["metadata", "--no-deps", "--format-version=1"]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
    let faults = faults(packages);
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("layers: {} crates depend only on what lies beneath them", packages.len());
    Ok(())
}

fn faults(packages: &[Value]) -> Vec<String> {
    let name_of = |value: &Value| value["name"].as_str().unwrap_or_default().to_owned();
    let package_of = |folder: &str| match folder {
        "session" => "sessile".to_owned(),
        _ => format!("sessile-{folder}"),
    };
    let mut faults = Vec::new();
    for package in packages.iter().filter(|package| package["name"] != "xtask") {
        let name = name_of(package);
        let Some((_, allowed)) = LAYERS.iter().find(|(folder, _)| package_of(folder) == name)
        else {
            faults.push(format!("{name} is in no layer"));
            continue;
        };
        let dependencies = package["dependencies"].as_array().into_iter().flatten();
        for ours in dependencies.filter(|dependency| dependency["path"].is_string()).map(name_of) {
            if !allowed.iter().any(|folder| package_of(folder) == ours) {
                faults.push(format!("{name} must not depend on {ours}"));
            }
        }
    }
    faults
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn upward_dependencies_and_unknown_crates_are_faults() {
        let on = |name: &str| json!({"name": name, "path": "somewhere"});
        let packages = [
            json!({"name": "sessile-spool", "dependencies": [on("sessile-ownership"), on("sessile-index")]}),
            json!({"name": "sessile-cli", "dependencies": [on("sessile"), {"name": "clap"}]}),
            json!({"name": "sessile-utils", "dependencies": []}),
        ];
        let expected =
            ["sessile-spool must not depend on sessile-index", "sessile-utils is in no layer"];
        assert_eq!(super::faults(&packages), expected);
    }
}
