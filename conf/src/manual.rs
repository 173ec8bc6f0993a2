//! Generates `docs/settings.md` from the declarations.

use crate::{Declaration, Settings};

const INTRODUCTION: &str = r#"# Settings

<!-- Generated from conf/src/groups. To rewrite: REWRITE=1 cargo test --workspace manual -->

| Statement | Effect |
|---|---|
| `SET name=value` | Changes a setting for this connection. A bad value is an error. |
| `SET name`, `SET`, `SET -v` | Shows one value, all that was set, or every setting. |
| `RESET name`, `RESET` | Returns one setting, or all, to the user's default, or else the server's. |
| `SET hivevar:name=value` | Sets a variable. `${name}` and `${hivevar:name}` expand to it, `${hiveconf:name}` to a setting. |

A name that skep does not use is remembered as a variable, so that old scripts run. One that only tunes Hadoop passes in
silence, and so does a name of your own. A near miss of a real setting gets a warning. Any other name that begins with
`hive.`, `skep.` or `fs.` gets a notice.

The server's defaults come from `--config FILE`, and then from `--hiveconf name=value`. The file is TOML:

```toml
"hive.auto.convert.join" = false
"skep.query.memory.limit" = "2GB"
```

Defaults are Hive 4's, except where a table shows Hive's beside skep's.
"#;

/// The manual's page on settings.
pub fn manual_page() -> String {
    let defaults = Settings::default();
    let mut page = String::from(INTRODUCTION);
    for (heading, declarations) in Settings::GROUPS {
        page += &format!("\n## {heading}\n\n| Name | Default | Meaning | Takes |\n|---|---|---|---|\n");
        page.extend(declarations.iter().map(|setting| table_row(setting, &defaults)));
    }
    page
}

fn table_row(setting: &Declaration, defaults: &Settings) -> String {
    let code = |text: &str| if text.is_empty() { "empty".into() } else { format!("`{text}`") };
    let names: Vec<_> = std::iter::once(&setting.name).chain(setting.aliases).map(|name| code(name)).collect();
    let in_hive = setting.hive_default.map(|value| format!(" (Hive: {})", code(value))).unwrap_or_default();
    let default = code(&setting.value_in(defaults));
    format!("| {} | {default}{in_hive} | {} | {} |\n", names.join(", "), setting.description(), setting.takes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_matches_the_declarations() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
        if std::env::var_os("REWRITE").is_some() {
            std::fs::write(path, manual_page()).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == manual_page(), "rewrite docs/settings.md with REWRITE=1");
    }

    #[test]
    fn no_name_is_declared_twice() {
        assert!(
            Declaration::all()
                .all(|setting| Declaration::all().filter(|other| other.name == setting.name).count() == 1)
        );
    }
}
