//! Readers that are slow, that leave half-way, or that never read.

use std::{
    io::{Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde_json::json;

use crate::{
    mcp::{Server, call},
    support::*,
};

/// More than a pipe or a socket holds.
fn large() -> String {
    "x".repeat(600_000)
}

#[test]
fn mail_that_was_written_in_part_is_uncertain() {
    let home = Home::with(&["bob"]);
    let sent = [home.send("bob", "first"), home.send("bob", &large())];
    let mut inbox = home.command("--as bob inbox").spawn().unwrap();
    inbox.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    assert_eq!(inbox.wait().unwrap().code(), Some(4));
    assert_eq!(sent.map(|id| home.status(&id)), ["delivery_uncertain"; 2]);
}

#[test]
fn a_stdout_that_does_not_block_gets_it_all() {
    let home = Home::with(&["bob"]);
    let sent = home.send("bob", &large());
    let (mut reader, writer) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    let mut inbox = home.command("--as bob inbox").stdout(OwnedFd::from(writer)).spawn().unwrap();
    let mut printed = [0].to_vec();
    reader.read_exact(&mut printed).unwrap();
    std::thread::sleep(Duration::from_millis(100));
    reader.read_to_end(&mut printed).unwrap();
    assert!(inbox.wait().unwrap().success() && printed.len() > large().len());
    assert_eq!(home.status(&sent), "delivered");
}

#[test]
fn the_server_stops_reading_while_its_answers_are_unread_and_then_answers_all() {
    const REQUESTS: usize = 3000;
    let home = Home::new();
    let mut server = Server::start(&home, "mcp");
    let (mut stdin, sent) = (server.0.stdin.take().unwrap(), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&sent);
    std::thread::spawn(move || {
        for id in 0..REQUESTS {
            let mut request = call("NoSuchTool", json!({"pad": "x".repeat(1000)}), json!({}));
            request["id"] = id.into();
            writeln!(stdin, "{request}").unwrap();
            counted.fetch_add(1, Ordering::SeqCst);
        }
    });
    let mut before = 0;
    eventually(|| {
        std::thread::sleep(Duration::from_millis(500));
        let now = sent.load(Ordering::SeqCst);
        std::mem::replace(&mut before, now) == now && now > 500
    });
    assert!(before < REQUESTS / 2, "it read {before} requests");
    assert_eq!(Ran::of(server.0).stdout.lines().count(), REQUESTS);
}

#[test]
fn a_request_with_too_many_values_is_refused_and_commas_in_text_do_not_count() {
    let home = Home::with(&["bob"]);
    let mut server = Server::start(&home, "mcp --as ann");
    let huge = server.ask(&call("SendMessage", json!({"z": vec![0; 20_000]}), json!({})));
    assert!(huge["error"]["message"].to_string().contains("10,000 values"), "{huge}");
    let text = json!({"to": "bob", "message": "\\\",".repeat(20_000)});
    assert_eq!(server.json("SendMessage", text, json!({}))["status"], "queued");
}
