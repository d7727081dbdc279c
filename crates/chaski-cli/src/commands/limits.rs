//! `limits`. Its names are those of the limits' JSON, so it needs no list of its own.

use std::time::Duration;

use clap::Args;
use serde_json::{Map, Value, json};

use crate::{
    args::duration,
    context::Context,
    failure::{Failure, Result},
    output::{Output, text},
};

#[derive(Args)]
pub(crate) struct Limits {
    /// Change a limit for all who use the store, as in accepted_queue=100 or default_hold=1h
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

impl Limits {
    pub(super) fn only_reads(&self) -> bool {
        self.set.is_empty()
    }

    pub(crate) async fn run(self, context: &Context, out: &Output) -> Result {
        let mut limits = context.router.limits().await?;
        for setting in &self.set {
            let mut fields = fields(&limits);
            let changed = set(&mut fields, setting).and_then(|()| {
                serde_json::from_value(fields.into()).map_err(|why| why.to_string())
            });
            limits = changed.map_err(|why| Failure::input(format!("--set {setting}: {why}")))?;
        }
        if !self.only_reads() {
            context.check_may_decide().await?;
            context.router.set_limits(limits.clone()).await?;
        }
        out.print(&limits, |limits| text::columns(fields(limits).iter().map(row)))
    }
}

fn fields(limits: &chaski_router::Limits) -> Map<String, Value> {
    json!(limits).as_object().cloned().unwrap_or_default()
}

fn set(fields: &mut Map<String, Value>, setting: &str) -> std::result::Result<(), String> {
    let (name, value) = setting.split_once('=').ok_or("write NAME=VALUE")?;
    let (name, value) = (name.trim(), value.trim());
    if let Some(field) = fields.get_mut(&format!("{name}_ms")) {
        *field = json!(duration(value)?.as_millis());
    } else {
        let field = fields.get_mut(name).ok_or("no limit has that name; see `chaski limits`")?;
        *field = match value {
            "off" if name == "chain_depth" => Value::Null,
            "on" | "off" if field.is_boolean() => (value == "on").into(),
            _ if field.is_boolean() => return Err("the value must be on or off".into()),
            _ => value.parse::<u64>().map_err(|_| "the value must be a whole number")?.into(),
        };
    }
    Ok(())
}

fn row((name, value): (&String, &Value)) -> [String; 2] {
    match (name.strip_suffix("_ms"), value.as_u64()) {
        (Some(name), Some(millis)) => {
            [name.to_owned(), humantime::format_duration(Duration::from_millis(millis)).to_string()]
        }
        _ if *value == true => [name.clone(), "on".to_owned()],
        (_, count) => [name.clone(), count.map_or("off".to_owned(), |count| count.to_string())],
    }
}
