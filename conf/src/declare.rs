//! The table from which a setting's typed field, SET, validation and the manual all come.

use skep_common::{Error, Result, SqlState};

use crate::{SettingValue, Settings};

/// All that is known about one setting.
pub struct Declaration {
    pub name: &'static str,
    /// Older spellings of the name.
    pub aliases: &'static [&'static str],
    /// Hive's default, where it is not skep's.
    pub hive_default: Option<&'static str>,
    pub(crate) doc_lines: &'static [&'static str],
    pub(crate) expected: fn() -> String,
    pub(crate) read: fn(&Settings) -> String,
    pub(crate) write: fn(&mut Settings, &str) -> Option<()>,
}

impl Declaration {
    pub fn all() -> impl Iterator<Item = &'static Declaration> {
        Settings::GROUPS.iter().flat_map(|(_, declarations)| *declarations)
    }

    /// Finds a setting by any of its names, in any letter case.
    pub fn find(name: &str) -> Option<&'static Declaration> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        Self::all().find(|setting| matches(&setting.name) || setting.aliases.iter().any(matches))
    }

    pub fn description(&self) -> String {
        self.doc_lines.concat().trim().into()
    }

    /// What a valid value is, such as "true or false".
    pub fn takes(&self) -> String {
        (self.expected)()
    }

    pub fn value_in(&self, settings: &Settings) -> String {
        (self.read)(settings)
    }

    pub(crate) fn assign(&self, settings: &mut Settings, value: &str) -> Result<()> {
        (self.write)(settings, value).ok_or_else(|| {
            Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("invalid value \"{value}\" for {}", self.name))
                .with_hint(format!("It takes {}.", self.takes()))
        })
    }
}

pub(crate) fn expected_within<T: SettingValue>(range: Option<&str>) -> String {
    match range.and_then(|range| range.split_once("..")) {
        None => T::expected(),
        Some((least, "")) => format!("{}, at least {least}", T::expected()),
        Some((least, most)) => format!("{} from {least} to {}", T::expected(), most.trim_start_matches('=')),
    }
}

/// Declares one field of [`Settings`]. Each entry reads:
///
/// ```text
/// /// The description.
/// "name" | "older.name" => field: Type = default, within 1..=9, hive "its default, if different";
/// ```
macro_rules! settings {
    (pub struct $group:ident in $group_field:ident {$(
        $(#[doc = $doc:literal])+
        $name:literal $(| $alias:literal)* => $field:ident: $ty:ty = $default:expr
            $(, within $range:expr)? $(, hive $hive:literal)?;
    )*}) => {
        #[derive(Clone, Debug, PartialEq)]
        pub struct $group {
            $($(#[doc = $doc])+ pub $field: $ty,)*
        }

        impl Default for $group {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl $group {
            pub(crate) const DECLARATIONS: &'static [$crate::Declaration] = &[$($crate::Declaration {
                name: $name,
                aliases: &[$($alias),*],
                hive_default: $crate::declare::optional!($($hive)?),
                doc_lines: &[$($doc),+],
                expected: || $crate::declare::expected_within::<$ty>($crate::declare::optional!($(stringify!($range))?)),
                read: |settings| $crate::SettingValue::render(&settings.$group_field.$field),
                write: |settings, text| {
                    let value = <$ty as $crate::SettingValue>::parse(text)$(.filter(|value| ($range).contains(value)))?;
                    settings.$group_field.$field = value?;
                    Some(())
                },
            }),*];
        }
    };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

pub(crate) use {optional, settings};
