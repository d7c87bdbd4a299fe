//! The production pipelines that `setup ci` writes.

use serde_json::Value;

use crate::pipeline::{Layout, Provider};
use crate::text;

/// What a pipeline has to know about its repository.
pub struct Project {
    pub branch: String,
    pub layout: Layout,
    /// The variables from which the tenants take their settings.
    pub credentials: Vec<String>,
}

pub fn render(provider: Provider, project: &Project) -> String {
    let template = match provider {
        Provider::Github => include_str!("templates/github.yml"),
        Provider::Gitlab => include_str!("templates/gitlab.yml"),
        Provider::Azure => include_str!("templates/azure.yml"),
    };
    let rules = text::shell_words([&project.layout.rules]);
    let blocks = [
        ("@OVERLAY@", include_str!("templates/overlay.sh").to_owned()),
        (
            "@WRITE_BACK@",
            include_str!("templates/write-back.sh").replace("@RULES@", &rules),
        ),
        ("@CREDENTIALS@", credentials(provider, &project.credentials)),
    ];
    let quoted = |text: &str| Value::from(text).to_string();
    let workspace = quoted(project.layout.workspace.strip_suffix('/').unwrap_or("."));
    let mut file = String::new();
    for line in template.lines() {
        let Some((mark, block)) = blocks.iter().find(|(mark, _)| line.ends_with(mark)) else {
            file += &line
                .replace("@BRANCH@", &quoted(&project.branch))
                .replace("@WORKSPACE@", &workspace);
            file.push('\n');
            continue;
        };
        let indent = line.trim_end_matches(mark);
        file.extend(
            block
                .lines()
                .flat_map(|line| [if line.is_empty() { "" } else { indent }, line, "\n"]),
        );
    }
    file
}

/// GitHub and Azure give a step only the secrets that it names.
fn credentials(provider: Provider, names: &[String]) -> String {
    let line = |name: &String| match provider {
        Provider::Azure => format!("  {name}: $({name})\n"),
        _ => format!("  {name}: ${{{{ secrets.{name} }}}}\n"),
    };
    let lines: String = names.iter().map(line).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("env:\n{lines}")
    }
}
