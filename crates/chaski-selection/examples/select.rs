//! Explains what each slot and key of a catalog selects, with the credentials in your environment.
//!
//! ```sh
//! BAZAAR_API_KEY=x cargo run -p chaski-selection --example select
//! cargo run -p chaski-selection --example select -- api.json overlay.toml
//! ```

use std::{env, process::ExitCode, time::SystemTime};

use chaski_selection::{Catalog, Credentials, Mode, Request, Selector};

fn main() -> ExitCode {
    let files: Vec<_> = env::args_os().skip(1).collect();
    let catalog = if files.is_empty() {
        Catalog::builder().toml("catalog.toml", include_str!("catalog.toml")).build()
    } else {
        Catalog::load(files)
    };
    let catalog = match catalog {
        Ok(catalog) => catalog,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    let selector = Selector::new(catalog.clone(), Credentials::from_env(&catalog));
    let (request, now) = (Request::new(Mode::Code), SystemTime::now());

    println!("With no slot or key:\n{}\n", selector.explain(&request, now));
    for slot in catalog.slot_names() {
        println!("Slot {slot}:\n{}\n", selector.explain(&request.clone().slot(slot), now));
    }
    println!("By key:");
    for row in catalog.rows() {
        match selector.select(&request.clone().key(row.key().as_str()), now) {
            Ok(record) => println!("{} ({})", record.reason(), record.rule()),
            Err(refusal) => println!("{refusal}"),
        }
    }
    ExitCode::SUCCESS
}
