//! The choices in how a value is spelled.

use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::error::Result;
use crate::write::options::WriteOptions;
use crate::write::sink::invalid;

#[derive(Clone, Default)]
pub struct Style {
    /// After a timestamp's seconds. `None` is the fewest that are exact.
    pub digits: Option<u8>,
    /// For the timestamps that have one. `None` is UTC.
    pub zone: Option<TimeZone>,
    pub has_dashed_uuids: bool,
}

impl Style {
    pub fn of(options: &WriteOptions) -> Result<Self> {
        if options.timestamp_digits.is_some_and(|digits| digits > 9) {
            return Err(invalid("--timestamp-digits must be from 0 to 9"));
        }
        let zone = |name: &String| {
            let unknown = |_| invalid(format!("{name:?} is not a time zone. Name one like Europe/Oslo or UTC"));
            TimeZoneDatabase::bundled().get(name).map_err(unknown)
        };
        let zone = options.time_zone.as_ref().map(zone).transpose()?;
        Ok(Self { digits: options.timestamp_digits, zone, has_dashed_uuids: false })
    }

    pub fn with_dashed_uuids(self) -> Self {
        Self { has_dashed_uuids: true, ..self }
    }
}
